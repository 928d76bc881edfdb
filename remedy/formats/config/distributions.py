"""A Linux distribution by its release files, under the names that Ansible playbooks compare with."""

from __future__ import annotations

import re

from msgspec import Struct

from remedy.formats.config.key_values import key_values

# By the ID in os-release.
_KNOWN = {
    "debian": ("Debian", "Debian"),
    "ubuntu": ("Ubuntu", "Debian"),
    "rhel": ("RedHat", "RedHat"),
    "centos": ("CentOS", "RedHat"),
    "fedora": ("Fedora", "RedHat"),
    "rocky": ("Rocky", "RedHat"),
    "almalinux": ("AlmaLinux", "RedHat"),
    "ol": ("OracleLinux", "RedHat"),
    "amzn": ("Amazon", "RedHat"),
    "openeuler": ("openEuler", "RedHat"),
    "euleros": ("EulerOS", "RedHat"),
    "kylin": ("Kylin Linux Advanced Server", "RedHat"),
    "sles": ("SLES", "Suse"),
    "opensuse-leap": ("openSUSE Leap", "Suse"),
    "alpine": ("Alpine", "Alpine"),
}


class Distribution(Struct, frozen=True):
    name: str
    version: str
    release: str
    family: str


def identify(os_release: str, debian_version: str = "", centos_release: str = "") -> Distribution:
    said = key_values(os_release)
    key, own_name = said.get("id", "").lower(), said.get("name") or "NA"
    like = [_KNOWN[word][1] for word in said.get("id_like", "").lower().split() if word in _KNOWN]
    name, family = _KNOWN.get(key, (own_name, like[0] if like else own_name))
    version = said.get("version_id") or "NA"
    # These two keep their minor version in another file.
    finer = {"debian": debian_version, "centos": centos_release}.get(key, "")
    if minor := re.search(r"\b\d+\.\d+", finer):
        version = minor[0]
    nickname = re.search(r"\((\D+)\)", said.get("version", ""))
    release = said.get("version_codename") or (nickname[1] if nickname else "NA")
    return Distribution(name, version, "Stream" if "Stream" in own_name else release, family)
