"""The root file system that a node starts from: a small Debian, built once and cached.

Its packages are installed in the image alone, so the machine gains no service and no firewall rule,
and nothing that the machine has installed shows in a node.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from lab.machine import CACHE, SCRIPTS, LabError, locked
from lab.systems import System

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@cache
def base_image(system: System, *extra_packages: str) -> Path:
    """The image for today's recipe, built if it is not there yet."""
    scripts = [SCRIPTS / name for name in ("image.sh", system.dressing) if name]
    packages = (*system.packages, *sorted(extra_packages))
    words = system.suite, *packages
    recipe = " ".join(words).encode() + b"".join(map(Path.read_bytes, scripts))
    image = CACHE / f"image-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if not image.exists():
        with locked(image.with_suffix(".lock")):
            if not image.exists():
                _build(image, system, packages, scripts)
    return image


def _build(image: Path, system: System, packages: tuple[str, ...], scripts: list[Path]) -> None:
    if not shutil.which("mmdebstrap"):
        raise LabError("mmdebstrap is not installed: run ./check or ./demo, which set the machine up")
    print(f"Building the image of {system.name} (once, a minute or two)...", file=sys.stderr)
    partial = image.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    mirror = os.environ.get("REMEDY_LAB_MIRROR", "http://deb.debian.org/debian")
    # Its own mount namespace keeps /dev and /proc from staying mounted in an interrupted build.
    build = subprocess.run(
        [
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
            *("mmdebstrap", "--mode=root", "--variant=apt", f"--include={','.join(packages)}"),
            "--dpkgopt=force-unsafe-io",
            "--dpkgopt=path-exclude=/usr/share/man/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            '--aptopt=Acquire::Retries "3"',
            *(f'--customize-hook=chroot "$1" bash -es <"{script}"' for script in scripts),
            *(system.suite, str(partial), f"deb [signed-by={KEYRING}] {mirror} {system.suite} main"),
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        umask=0o022,
    )
    if build.returncode:
        raise LabError(f"the image of {system.name} could not be built:\n{build.stdout[-3000:]}")
    partial.rename(image)
