"""Finding the Python that a task means, and listing what it has."""

from __future__ import annotations

import json
import posixpath
import re

from remedy.common.errors import TaskError
from remedy.formats.config.requirements import Environment
from remedy.node.reads import Ran
from remedy.node.view import View
from remedy.resources.shared.actions import absolute, as_task

# For any Python from 3.6. It reads the metadata itself, in a tenth of the time that pip needs to start.
LISTING = r"""
import sys
sys.path = [folder for folder in sys.path if folder]
import json, os, platform

def read(*parts):
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""

found = []
for folder in sys.path:
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        path = os.path.join(folder, name)
        if not name.lower().endswith((".dist-info", "egg-info")) or name.startswith("~"):
            continue
        head = (read(path, "METADATA") or read(path, "PKG-INFO") or read(path)).partition("\n\n")[0]
        fields = {}
        for line in head.splitlines():
            key, _, value = line.partition(":")
            fields.setdefault(key.lower(), []).append(value.strip())
        try:
            direct = json.loads(read(path, "direct_url.json"))
            origin, vcs = direct["url"], direct.get("vcs_info")
            copied = origin.startswith("file:") and not direct.get("dir_info", {}).get("editable")
            record = os.path.join(path, "direct_url.json") if copied else ""
            if vcs:
                revision = vcs.get("requested_revision")
                origin = vcs["vcs"] + "+" + origin + ("@" + revision if revision else "")
        except (ValueError, KeyError):
            origin = record = ""
        if "name" in fields and "version" in fields:
            requires = fields.get("requires-dist", [])
            found.append([fields["name"][0], fields["version"][0], requires, origin, record])
system = os.uname()
markers = dict(
    implementation_name=sys.implementation.name,
    implementation_version="%d.%d.%d" % sys.implementation.version[:3],
    os_name=os.name,
    platform_machine=system.machine,
    platform_python_implementation=platform.python_implementation(),
    platform_release=system.release,
    platform_system=system.sysname,
    platform_version=system.version,
    python_full_version=platform.python_version(),
    python_version="%d.%d" % sys.version_info[:2],
    sys_platform=sys.platform,
)
print("\n" + json.dumps(dict(found=found, markers=markers)))
"""

# conda is on the PATH of interactive shells only, so its environments are looked for on disk.
_CONDA_PREFIXES = r"""
{ [ ! -r ~/.conda/environments.txt ] || cat ~/.conda/environments.txt
  for root in ~/.conda ~/*conda* ~/*forge* ~/*mamba* /opt/*conda* /opt/*forge* /usr/local/*conda* \
      "$CONDA_ROOT" "$MAMBA_ROOT_PREFIX"; do printf '%s\n' "$root" "$root"/envs/*; done
} | while IFS= read -r prefix; do
  if [ -d "$prefix/conda-meta" ]; then (cd -P "$prefix" && pwd); fi
done
"""


def environment_from(ran: Ran, python: str) -> Environment:
    if not ran.ok:
        raise TaskError(f"cannot list the packages of {python}: {ran.complaint}")
    try:
        return Environment.of(json.loads(ran.stdout.splitlines()[-1]))
    except (ValueError, LookupError, TypeError):
        raise TaskError(f"{python} is not a Python 3") from None


def behind_pip(node: View, pip: str) -> str:
    """The Python that a pip script starts. A shim, such as pyenv's, has its Python beside it."""
    script = 'path=$(command -v -- "$1") && echo "$path" && head -n 2 "$path"'
    ran = node.get(as_task(node, ("sh", "-c", script, "sh", pip)))
    if not ran.ok:
        raise TaskError(f"there is no {pip} on this node")
    path, _, head = ran.stdout.partition("\n")
    named = re.search(
        r"""^(?:#! *(?:\S*/env +)?|'''exec' )(?:"([^"\n]+)"|(\S*(?:python|pypy)[\w.-]*)\s)""", head, re.M
    )
    return named[1] or named[2] if named else posixpath.join(posixpath.dirname(path), "python3")


def conda_prefix(node: View, name: str) -> str:
    if "/" in name:
        return absolute(node, name)
    prefixes = sorted(set(node.get(as_task(node, ("sh", "-c", _CONDA_PREFIXES))).stdout.splitlines()))
    names = {each: each.rpartition("/envs/")[2] if "/envs/" in each else "base" for each in prefixes}
    fitting = [prefix for prefix in prefixes if names[prefix] == name]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise TaskError(f"the conda environment {name} may be {' or '.join(fitting)}; give its path")
    known = ", ".join(sorted(set(names.values()))) or "none"
    raise TaskError(f"this user has no conda environment {name} (found: {known}); give its path")
