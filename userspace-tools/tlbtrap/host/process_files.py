"""Finds the files that another process has mapped, which may be in a container of its own."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Turns a mapping's name into a path by which this process and its children can open the file.
Locate = Callable[[Path], Path]


@contextmanager
def locator(pid: int) -> Iterator[Locate]:
    """Yield a function that finds the files that process `pid` has mapped.

    The process's mounts are held open meanwhile, so its files are found even after it has ended.
    """
    with ExitStack() as stack:
        try:
            mounts, root = (_hold(stack, f"/proc/{pid}/{name}") for name in ("ns/mnt", "root"))
        except OSError:  # attaching will say what is wrong with the PID
            mounts, root = Path("/proc/self/ns/mnt"), Path("/")
        shares_mounts = mounts.samefile("/proc/self/ns/mnt")

        def locate(name: Path) -> Path:
            inside = root / name.relative_to("/")
            # For a process in a chroot, files mapped before the attach are named from our own root.
            return name if shares_mounts and not inside.exists() else inside

        yield locate


def _hold(stack: ExitStack, path: str) -> Path:
    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    return Path(f"/proc/{os.getpid()}/fd/{descriptor}")
