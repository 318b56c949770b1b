"""Finds this machine's family of Linux distributions, and how that family installs packages."""

import os
import platform
from collections.abc import Iterable
from enum import Enum


class Family(Enum):
    """A family of distributions. The values are IDs of os-release(5)."""

    DEBIAN = "debian"
    UBUNTU = "ubuntu"
    FEDORA = "fedora"
    OTHER = ""

    @property
    def uses_apt(self) -> bool:
        return self in (Family.DEBIAN, Family.UBUNTU)


def family() -> Family:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return Family.OTHER
    # ID_LIKE lists the closest relative first.
    names = f"{release['ID']} {release.get('ID_LIKE', '')}".split()
    known = {one.value: one for one in Family}
    return next((known[name] for name in names if name in known), Family.OTHER)


def install_advice(packages: Iterable[str]) -> str:
    """Returns what to tell a user who lacks these packages."""
    names = " ".join(dict.fromkeys(packages))
    if family() is Family.OTHER:
        return f"install this system's equivalents of Debian's {names}"
    sudo = "sudo " if os.geteuid() else ""
    return f"run: {sudo}{'apt-get' if family().uses_apt else 'dnf'} install {names}"
