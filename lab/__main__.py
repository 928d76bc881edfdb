"""`python -m lab`: a lab for people, which stays up between commands."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import click

from lab import ascend, peers
from lab.clusters.gloo import pytorch
from lab.fleet import MAX_NODES, Lab, as_controller, controller_environment, directory_of, is_up, sweep
from lab.image import base_image
from lab.machine import LabError
from lab.node import CONFINED, ENVIRONMENT, in_node
from lab.pythons import python
from lab.staying import pids_of, start_staying
from lab.systems import SYSTEMS, system_named
from lab.vm import through_port

COMMAND_LAST = {"allow_interspersed_args": False}


@click.group()
def main() -> None:
    """Throwaway SSH nodes on this machine. Needs root."""


@main.command()
def prepare() -> None:
    """Fetch all that the tests need: the nodes' image, Python 3.6, the peers and PyTorch."""
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(fetch) for fetch in (peers.environment, pytorch)]
        for job in (*jobs, pool.submit(base_image, system_named()), pool.submit(python, "3.6")):
            job.result()


@main.command()
@click.argument("name")
@click.argument("count", type=click.IntRange(1, MAX_NODES), default=1)
@click.option("--ascend", "broken", is_flag=True, help="Broken Ascend nodes, in the group 'ascend'.")
@click.option("--docker", is_flag=True, help="Start a Docker engine on each node.")
@click.option("--systemd", is_flag=True, help="Boot systemd.")
@click.option("--system", type=click.Choice(list(SYSTEMS)), help="What the nodes run (debian-12).")
def up(name: str, count: int, broken: bool, docker: bool, systemd: bool, system: str | None) -> None:
    """Start node1 to nodeCOUNT."""

    def furnish(lab: Lab) -> None:
        for node in lab.start(count, systemd=systemd, system=system):
            if docker:
                node.start_docker()
        if broken:
            ascend.break_fleet(lab)

    start_staying(name, furnish)


@main.command(context_settings=COMMAND_LAST)
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
def run(name: str, command: tuple[str, ...]) -> None:
    """Run COMMAND as the controller, where remedy finds the lab's inventory by itself."""
    argv = as_controller(pids_of(name)["controller"], command)
    home = directory_of(name) / "home"
    environment = controller_environment(home) | {"REMEDY_INVENTORY": str(home / "inventory.ini")}
    os.execvpe(argv[0], argv, environment)


@main.command(context_settings=COMMAND_LAST)
@click.argument("name")
@click.argument("node")
@click.argument("command", nargs=-1)
def on(name: str, node: str, command: tuple[str, ...]) -> None:
    """Run COMMAND, or a shell, as root in NODE (node2, or 2), without SSH."""
    pid = pids_of(name)["nodes"].get(f"node{node.removeprefix('node')}")
    if not pid:
        raise LabError(f"lab {name} has no node {node}")
    port = directory_of(name) / f"node{node.removeprefix('node')}.port"
    if port.exists() and not command:
        raise LabError("for a shell in a virtual machine, use ssh through 'python -m lab run'")
    argv = through_port(port, command) if port.exists() else [*CONFINED, *in_node(pid, command or ["bash"])]
    os.execvpe(argv[0], argv, ENVIRONMENT | {"TERM": os.environ.get("TERM", "dumb")})


@main.command()
@click.argument("name")
def down(name: str) -> None:
    """Stop the nodes and forget every change made to them."""
    if is_up(directory_of(name)):
        os.kill(pids_of(name)["owner"], signal.SIGTERM)
        while is_up(directory_of(name)):
            time.sleep(0.05)
    sweep()


if __name__ == "__main__":
    try:
        main(prog_name="python -m lab")
    except (LabError, PermissionError) as error:
        sys.exit(f"lab: {error}")
