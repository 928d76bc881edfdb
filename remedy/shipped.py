"""Where the playbooks, inventories and templates that come with remedy are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
FOLDERS = ("inventory", "playbooks", "templates")


def default_inventory() -> str:
    own = Path("inventory/hosts.yml")
    return os.environ.get("REMEDY_INVENTORY") or str(own if own.exists() else ROOT / own)


def is_placeholder(inventory: str) -> bool:
    """Whether it is the shipped one, or an unedited copy, which lists this machine for want of a cluster."""
    path = Path(inventory)
    try:
        return path.is_file() and path.read_bytes() == (ROOT / "inventory/hosts.yml").read_bytes()
    except OSError:
        return False


def playbook_names() -> list[str]:
    return sorted(path.stem for path in (ROOT / "playbooks").glob("*.yml"))


def find_playbook(name: str) -> Path | None:
    """The shipped playbook called `name`, `name.yml` or `playbooks/name.yml`."""
    stem = name.removeprefix("playbooks/").removesuffix(".yml")
    return ROOT / "playbooks" / f"{stem}.yml" if stem in playbook_names() else None


def copy_out(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copies what `folder` lacks. Gives the files written, and those left that differ from remedy's."""
    written, kept = [], []
    for source in sorted(path for name in FOLDERS for path in (ROOT / name).rglob("*")):
        if not source.is_file() or source.suffix == ".pyc":  # pip compiles the scripts that playbooks run
            continue
        target, content = folder / source.relative_to(ROOT), source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
            written.append(target)
        except FileExistsError:
            if not (target.is_file() and target.read_bytes() == content):
                kept.append(target)
    return written, kept
