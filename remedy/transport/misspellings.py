"""Variables that were meant as a connection setting. Passed over, one would mean another user or machine."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping

from remedy.common.errors import InputError
from remedy.common.hints import is_slip
from remedy.common.source import origin_in

_ANSIBLE = """
    host port user password connection timeout private_key_file host_key_checking python_interpreter
    become become_user become_pass become_password become_method sudo_pass sudo_password
    ssh_host ssh_port ssh_user ssh_pass ssh_password ssh_timeout ssh_private_key_file ssh_host_key_checking
    ssh_args ssh_common_args ssh_extra_args docker_host docker_user docker_extra_args
"""
SETTINGS = (
    *(f"ansible_{name}" for name in _ANSIBLE.split()),
    *("cluster_address", "cluster_subnet", "remedy_via", "remedy_state_dir"),
)
_GUESSED = {"ansible_username": "ansible_user", "ansible_passwd": "ansible_password"}
_LONG = 24  # characters; in shorter names, two slips lead to others of Ansible's


def refuse_misspelt_settings(variables: Mapping[str, object]) -> None:
    layers = getattr(variables, "layers", [variables])
    for layer in layers:
        for name in layer:
            if (meant := _meant(name)) and not _is_collection(variables, name):
                if any(meant in each and name in str(each[meant]) for each in layers):
                    continue  # as in `ansible_user: "{{ ansible_username }}"`
                cause = f"'{name}' is no setting; did you mean '{meant}'? If it is your own, rename it"
                raise InputError(cause, origin_in(variables, name))


@functools.cache
def _meant(name: str) -> str | None:
    # A digit is there on purpose: ansible_python3_interpreter, cluster_address6.
    if name in SETTINGS or any(map(str.isdigit, name)) or not 8 < len(name) < 40:
        return None
    near = (setting for setting in SETTINGS if is_slip(name, setting, 1 + (len(setting) >= _LONG)))
    return _GUESSED.get(name) or next(near, None)


def _is_collection(variables: Mapping[str, object], name: str) -> bool:
    """No setting is a list or a mapping, so such an `ansible_users` is the user's own."""
    with contextlib.suppress(InputError):
        return isinstance(variables.get(name), list | dict)
    return False
