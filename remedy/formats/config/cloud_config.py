"""cloud-init's settings and its template of /etc/hosts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Literal

from remedy.formats.config.hosts_file import WantedNames, with_names, without_rivals
from remedy.formats.container.edits import Unusable, spliced
from remedy.formats.container.yaml_splices import Node, parse, removed

HostsMode = Literal["template", "localhost"]

_JINJA = re.compile(rb"##\s*template:\s*jinja\s*$", re.IGNORECASE)
_TAG = re.compile(rb"\{#.*?#\}|\{%.*?%\}", re.DOTALL)
_OPENS = re.compile(rb"\{%[-+]?\s*(end)?(?:(?:if|for|macro|call|filter|raw)\b|(?(1)set\b|set\s+\w+\s*-?%))")
_VARIABLE = re.compile(rb"\{\{\s*(hostname|fqdn)\s*\}\}")
_BASIC_VARIABLE = re.compile(rb"\$\{(hostname|fqdn)\}|\$(hostname|fqdn)(?![\w.])")
_MARK = b" #\0"


@lru_cache(maxsize=32)  # a fleet's files are alike
def settings(text: str) -> dict[str, Node]:
    """cloud-init passes over a file that it cannot read. A line of Jinja counts as a comment."""
    try:
        return parse(re.sub(r"(?m)^( *)\{%", r"\1#%", text), repeats=True).table
    except Unusable:
        return {}


def hosts_mode(value: Node) -> HostsMode | None:
    if value.text == "localhost":
        return "localhost"
    return "template" if value.text.strip().lower() in ("true", "1", "on", "yes", "template") else None


def hosts_modules(modules: Node) -> list[Node]:
    """The items of a list of modules that run `update_etc_hosts` at each boot."""
    found = []
    for item in modules.items:
        words = [each.text for each in item.items] or [(item.at("name") or item).text]
        words += [frequency.text] if (frequency := item.at("frequency")) else []
        name = words[0].strip().replace("-", "_").removeprefix("cc_")
        if name == "update_etc_hosts" and words[1:2] in ([], ["always"]):
            found.append(item)
    return found


def without_hosts_module(text: str, key: str) -> str:
    while found := hosts_modules(modules := settings(text)[key].real):
        if len(modules.children) == 1:
            return f"{text[: modules.start]} []{text[modules.end :]}"
        text = spliced(text, [removed(text, modules, found[0])])
    return text


def own_names(said: Mapping[str, str], given: str | None, running: str) -> dict[str, str]:
    """The template's variables, from the settings, the instance's `local-hostname` or the running name."""
    stated = said.get("hostname", "")
    fqdn = said.get("fqdn") or (stated if "." in stated else (given or running).removesuffix(".localdomain"))
    hostname = stated if stated and "fqdn" in said else (stated or fqdn).partition(".")[0]
    return {"hostname": hostname, "fqdn": fqdn}


def with_names_in_template(
    template: bytes, variables: Mapping[str, str], goals: Sequence[WantedNames]
) -> bytes:
    """Edits the template as `with_names` would edit what it renders. Only names and addresses are added."""
    lines = template.split(b"\n")
    is_jinja = bool(_JINJA.match(lines[0]))
    variable = _VARIABLE if is_jinja else _BASIC_VARIABLE
    kinds = _kinds(template) if is_jinja else ["text"] * len(lines)
    values = {name.encode(): value.encode(errors="replace") for name, value in variables.items()}

    def rendered(text: bytes) -> bytes:
        return variable.sub(lambda found: values[found[found.lastindex or 0]], text)

    def keeping(line: bytes, left: bytes) -> list[bytes]:
        """The line with those of its words that render to one of `left`."""
        data, mark, comment = line.partition(b"#")
        words, names = re.findall(rb"\s*(?:\{\{.*?\}\}|\S)+", data), left.partition(b"#")[0].split()
        kept = [word for word in words if set(rendered(word).split()) <= set(names)]
        if kept == words:
            return [line]
        if len(kept) < 2:
            return [mark + comment] if mark else []
        return [b"".join(kept) + data[len(data.rstrip()) :] + mark + comment]

    # A line with Jinja in it goes through the edit as what it renders, with its number in a comment.
    hosts = []
    for number, (line, kind) in enumerate(zip(lines, kinds, strict=True)):
        if kind == "text" and not variable.search(line):
            hosts.append(line)
        else:
            shown = rendered(line).partition(b"#")[0] if kind == "text" else b""
            hosts.append(b"%s%s%d%s" % (shown, _MARK, number, b"\r" * line.endswith(b"\r")))
    edited: list[bytes] = []
    for line in reduce(with_names, goals, b"\n".join(hosts)).split(b"\n"):
        left, mark, digits = line.rpartition(_MARK.strip())
        if not (mark and digits.strip().isdigit()):
            edited.append(line)
            continue
        original, kind = lines[int(digits)], kinds[int(digits)]
        if kind == "conditional":  # it may not be rendered, so it can only do harm
            left = reduce(without_rivals, goals, rendered(original))
        edited += [original] if kind == "tag" else keeping(original, left)
    return _apart(template, b"\n".join(edited)) if is_jinja else b"\n".join(edited)


def _kinds(template: bytes) -> list[str]:
    """Of each line: plain "text", "conditional" text, or one that holds a "tag" or a part of one."""
    kinds = ["text"] * (template.count(b"\n") + 1)
    depth = line = position = 0
    for tag in _TAG.finditer(template):
        first = line + template.count(b"\n", position, tag.start())
        kinds[line + 1 : first] = ["conditional"] * (first - line - 1) if depth else kinds[line + 1 : first]
        line, position = first + tag[0].count(b"\n"), tag.end()
        kinds[first : line + 1] = ["tag"] * (line + 1 - first)
        if block := _OPENS.match(tag[0]):
            depth = max(0, depth + (-1 if block[1] else 1))
    return kinds


def _apart(template: bytes, edited: bytes) -> bytes:
    """Jinja drops the line end after a tag, so an added line could join the text before it."""
    last = template.rstrip().rpartition(b"\n")[2]
    if not last.endswith((b"%}", b"#}")) or edited.rstrip().endswith(last):
        return edited
    at = edited.index(b"\n", edited.rindex(last)) + 1
    return edited[:at] + b"#\n" + edited[at:]
