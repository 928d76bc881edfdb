"""The files from which a job gets its variables, and the ways in which people write them."""

from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from lab.node import LabNode


class StartupFile(NamedTuple):
    order: int  # a later file wins
    path: str
    top: bool = False  # the lines go ahead of the file's early return
    prompt_only: bool = False
    raw: bool = False  # NAME=value, read by no shell

    def __str__(self) -> str:
        return self.path.replace("/home/", "~") + ("^" if self.top else "")


ENVIRONMENT = StartupFile(0, "/etc/environment", raw=True)
SPELLINGS = (
    "export {0}={1}",
    "export {0}={1}",
    "export {0}='{1}'",
    'export {0}="{1}"  # for training',
    "{0}={1}; export {0}",
    "export OMP_NUM_THREADS=1 {0}={1}",
)


def startup_files(account: str, shell: str) -> list[StartupFile]:
    home = f"/home/{account}"
    if shell == "zsh":
        return [
            ENVIRONMENT,
            StartupFile(1, "/etc/zsh/zshenv"),
            StartupFile(2, f"{home}/.zshenv"),
            StartupFile(3, f"{home}/.zprofile", prompt_only=True),
            StartupFile(4, f"{home}/.zshrc", prompt_only=True),
        ]
    return [
        ENVIRONMENT,
        StartupFile(1, "/etc/bash.bashrc", top=True),
        StartupFile(2, "/etc/profile.d/cluster.sh", prompt_only=True),
        StartupFile(3, "/etc/profile", prompt_only=True),
        StartupFile(4, f"{home}/cluster-env.sh"),
        StartupFile(5, f"{home}/.bashrc", top=True),
        StartupFile(6, f"{home}/.bashrc", prompt_only=True),
        StartupFile(7, f"{home}/.profile", prompt_only=True),
        StartupFile(8, f"{home}/.bash_profile", prompt_only=True),
    ]


def nccl_files(account: str) -> list[StartupFile]:
    return [
        StartupFile(-2, "/etc/nccl.conf", raw=True),
        StartupFile(-1, f"/home/{account}/.nccl.conf", raw=True),
    ]


def write_exports(node: LabNode, exports: Mapping[StartupFile, Mapping[str, str]], random: Random) -> None:
    # The last first, because lines at a file's top push the earlier ones down.
    for file in sorted((file for file in exports if exports[file]), reverse=True):
        spelling = "{0}={1}" if file.raw else random.choice(SPELLINGS)
        if file == ENVIRONMENT and random.random() < 0.5:
            spelling = '{0}="{1}"'
        text = "".join(spelling.format(*pair) + "\n" for pair in exports[file].items())
        folder, _, name = file.path.rpartition("/")
        if name == ".bash_profile":
            text = ". ~/.profile\n" + text
        if name == "cluster-env.sh":
            add_lines(node, f"{folder}/.bashrc", "[ -f ~/cluster-env.sh ] && . ~/cluster-env.sh\n", top=True)
        add_lines(node, file.path, text, file.top)


def add_lines(node: LabNode, path: str, text: str, top: bool = False) -> None:
    script = f"""set -e
        touch {path}
        text=$(cat {f"- {path}" if top else f"{path} -"})
        printf '%s\\n' "$text" >{path}
        chown --reference={path.rpartition("/")[0]} {path}
    """
    node.run(script, input=text)
