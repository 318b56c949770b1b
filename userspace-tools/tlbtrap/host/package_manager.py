"""Installs and downloads system packages, with apt-get or dnf."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.host.distribution import family
from tlbtrap.terminal import ui

APT_GET = (
    *("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-y", "--no-install-recommends"),
    *("--no-remove", "-o", "DPkg::Lock::Timeout=300"),
)
DNF = ("dnf", "-y", "--setopt=install_weak_deps=False")


def refresh() -> None:
    """Fetch apt's lists, which a new machine lacks. dnf fetches its own when it needs them."""
    if family().uses_apt and (os.geteuid() == 0 or shutil.which("sudo")):
        # A failure is ignored, because one unreachable repository need not stop the installation.
        subprocess.run(_as_root(["apt-get", "-qq", "update"]), stdout=sys.stderr)


def apt_offers(package: str) -> bool:
    return subprocess.run(["apt-cache", "show", package], capture_output=True).returncode == 0


def install(packages: Sequence[str]) -> None:
    ui.say(f"Installing packages{' with sudo' if os.geteuid() else ''}: {' '.join(packages)}")
    _run(_as_root([*(APT_GET if family().uses_apt else DNF), "install", *packages]))


def apt_satisfy(dependencies: Sequence[str]) -> None:
    """Install dependencies, written as in a Depends field. Root is needed only if any is unmet."""
    arguments = ["satisfy", *dependencies]
    trial = subprocess.run([*APT_GET, "--simulate", *arguments], capture_output=True)
    if trial.returncode or b"\nInst " in trial.stdout:
        _run(_as_root([*APT_GET, *arguments]))


def apt_download(packages: Sequence[str], folder: Path) -> list[Path]:
    # Download as root, because apt would warn that its sandbox user cannot write to the folder.
    _run(["apt-get", "-q", "-o", "APT::Sandbox::User=root", "download", *packages], folder)
    return sorted(folder.glob("*.deb"))


def _as_root(command: list[str]) -> list[str]:
    if os.geteuid() == 0:
        return command
    if not shutil.which("sudo"):
        raise TlbtrapError(f"sudo not found; as root, run: {shlex.join(command)}")
    return ["sudo", *command]


def _run(command: list[str], folder: Path | None = None) -> None:
    if subprocess.run(command, cwd=folder, stdout=sys.stderr).returncode:
        raise TlbtrapError(f"this command failed: {shlex.join(command)}")
