"""Takes the programs out of Debian packages without installing the packages.

No maintainer script runs, and no unit reaches the system, so there is no service to start.
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.host import package_manager, programs
from tlbtrap.terminal import ui

PROGRAM_FOLDERS = ("bin", "sbin", "usr/bin", "usr/sbin")
# Debian's Slurm gets its usual names from update-alternatives, in a maintainer script.
ALTERNATIVE_SUFFIX = "-wlm"


def unpack(packages: Sequence[str]) -> None:
    """Put the packages' programs on the search path, and install the libraries that they load."""
    home = programs.UNPACKED
    if not os.access(home if home.exists() else home.parent, os.W_OK):
        raise TlbtrapError(f"cannot write to {home}; install tlbtrap in a virtual environment")
    ui.say(f"Unpacking in {home}, with no service: {' '.join(packages)}")
    (home / "bin").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as draft:
        archives = package_manager.apt_download(packages, Path(draft))
        if libraries := [one for archive in archives for one in _libraries(archive)]:
            package_manager.apt_satisfy(libraries)
        root = Path(draft, "root")
        for archive in archives:
            _dpkg_deb("--extract", archive, root)
        _publish(root, home / "bin")


def _libraries(archive: Path) -> list[str]:
    """Returns the libraries that a package depends on.

    Its other dependencies serve only the service and the maintainer scripts.
    """
    depends = [one.strip() for one in _dpkg_deb("--field", archive, "Depends").split(",")]
    return [one for one in depends if one.startswith(("lib", "zlib"))]


def _publish(root: Path, folder: Path) -> None:
    """Move the programs into one folder. The links go last, so that they find their targets."""
    found = [path for name in PROGRAM_FOLDERS for path in sorted((root / name).glob("*"))]
    for path in sorted(found, key=Path.is_symlink):
        if path.is_symlink():
            # A link is another name of a program, which is either unpacked here or installed.
            target = path.readlink().name
            path.unlink()
            is_ours = (folder / target).exists()
            path.symlink_to(target if is_ours else programs.find_program(target) or target)
        path.replace(folder / path.name.removesuffix(ALTERNATIVE_SUFFIX))


def _dpkg_deb(action: str, archive: Path, argument: str | Path) -> str:
    done = subprocess.run(["dpkg-deb", action, archive, argument], capture_output=True, text=True)
    if done.returncode:
        raise TlbtrapError(f"cannot unpack {archive.name}: {done.stderr.strip()}")
    return done.stdout
