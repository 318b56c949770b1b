"""Sets up what a command finds in the guest: shared folders, its environment, and `tlbtrap`."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import tlbtrap
from tlbtrap import build, host
from tlbtrap.vm.errors import VmError

TOOLS = Path("/run/tlbtrap")
BIN = TOOLS / "bin"
KERNEL = TOOLS / "kernel"
OUTBOX = TOOLS / "outbox"
RESULTS = TOOLS / "results"  # the agent mounts it
MODELS = TOOLS / "models"
LAUNCHER = TOOLS / "python" / "tlbtrap"
SCRATCH = Path("/tmp")

_9P = "version=9p2000.L,trans=virtio,access=any,msize=524288"
CACHED = f"{_9P},cache=loose"
# The mount options of writable shares. Reads and writes go straight to the host, and the cache
# serves only mmap(). Without directio they are ten times faster, but a stat() during a write
# shrinks the cached file and loses data.
COHERENT = f"{_9P},cache=mmap,directio"

# virtme-ng covers these folders with empty file systems.
_HIDDEN = ("/dev/shm", "/run", "/var/cache", "/var/log", "/var/tmp")
_PACKAGE = Path(tlbtrap.__file__).resolve().parent


class Share(NamedTuple):
    tag: str
    host_path: Path
    guest_path: Path
    writable: bool = False

    @property
    def mount_options(self) -> str:
        return COHERENT if self.writable else f"{CACHED},ro"


def given_tools() -> Path | None:
    """Returns the folder with the host's tools and kernel inside the VM, or None outside it."""
    folder = os.environ.get("TLBTRAP_TOOLS")
    return Path(folder) if folder else None


def host_path(path: Path) -> Path:
    """Returns the host's path for a file that the VM has named. Only our tools' paths differ."""
    if path.parent != BIN:
        return path
    return (given_tools() or build.build_tools()) / "bin" / path.name


def own_folder() -> Path:
    """Returns a folder for logs and the like: the cache, or in the VM a folder under /tmp."""
    return SCRATCH / "tlbtrap" if given_tools() else build.cache_dir()


def working_directory(path: Path | None) -> Path:
    """Resolve the folder to share, and refuse one that would hide a folder that the guest needs."""
    try:
        folder = Path(path or ".").resolve(strict=True)
    except OSError as error:
        raise VmError(f"cannot use the working directory: {error.strerror}") from None
    if not folder.is_dir():
        raise VmError(f"cannot use the working directory: {folder} is not a folder")
    if TOOLS.is_relative_to(folder) or (
        _is_under(folder, "/dev", "/proc", "/sys", TOOLS) and not _is_under(folder, "/dev/shm")
    ):
        raise VmError(f"cannot share {folder}, as the VM needs its own; change to another folder")
    return folder


def tools_share(tools: Path) -> Share:
    return Share("tools", tools / "bin", BIN)


def other_shares(kernel: Path, cwd: Path, outbox: Path | None = None) -> list[Share]:
    """Returns the shares in mounting order: the working directory may lie inside another share."""
    python = {_PACKAGE, Path(sys.prefix), Path(sys.base_prefix)}
    hidden = sorted(folder for folder in python if _is_under(folder, *_HIDDEN))
    return [
        Share("kernel", kernel, KERNEL),
        *(Share(f"python{n}", folder, folder) for n, folder in enumerate(hidden)),
        Share("cwd", cwd, cwd, writable=True),
        *([Share("outbox", outbox, OUTBOX, writable=True)] if outbox else []),
    ]


def agent_script(tools: Share) -> str:
    """Returns the script that virtme-ng's init runs, with its output on the console."""
    mount = ["mount", "-n", "-t", "9p", "-o", f"{tools.mount_options},X-mount.mkdir"]
    return f"{shlex.join([*mount, tools.tag, str(BIN)])} && exec {BIN}/tlbtrap-agent"


def launcher_script() -> str:
    # The script sets sys.path, because PYTHONPATH would leak into the programs that tlbtrap starts.
    code = (
        f"import sys; sys.path.insert(0, {str(_PACKAGE.parent)!a}); "
        "from tlbtrap.cli import main; sys.exit(main())"
    )
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", "-c", code])} "$@"\n'


def environment(cwd: Path) -> list[str]:
    variables = dict(
        os.environ,
        PATH=os.pathsep.join([str(BIN), str(LAUNCHER.parent), *host.search_path()]),
        PWD=str(cwd),
        TLBTRAP_TOOLS=str(TOOLS),
    )
    if "TMPDIR" in variables and not _is_under(Path(variables["TMPDIR"]), SCRATCH, cwd):
        variables["TMPDIR"] = str(SCRATCH)  # the host's TMPDIR is read-only in the guest
    return [f"{name}={value}" for name, value in variables.items()]


def _is_under(path: Path, *folders: str | Path) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
