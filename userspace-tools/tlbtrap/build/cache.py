"""Manages the build cache: its location, its locks, and folders that appear whole or not at all."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui

KEY_LENGTH = 16

# A result is pruned only if it is neither among the latest nor recently used, because a running VM
# may still need it.
KEEP_COUNT = 8
KEEP_SECONDS = 7 * 24 * 3600

# The descriptors of the locks that this process holds. Build commands inherit them.
held_locks: set[int] = set()


def cache_dir() -> Path:
    if chosen := os.environ.get("TLBTRAP_CACHE"):
        folder = Path(chosen).expanduser()
    else:
        xdg = Path(os.environ.get("XDG_CACHE_HOME", ""))
        folder = (xdg if xdg.is_absolute() else Path.home() / ".cache") / "tlbtrap"
    folder = folder.resolve()
    if odd := re.search(r"[^\w/.+@-]", str(folder)):
        raise TlbtrapError(
            f"the kernel's makefiles cannot take the {odd[0]!r} in the cache's path, {folder}; "
            "set TLBTRAP_CACHE to another folder"
        )
    return folder


@contextmanager
def lock(name: str, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock until the block, and every build command started in it, has ended."""
    path = cache_dir() / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    # The file is closed but never unlocked, because unlocking would also take the lock from a child
    # that survives us.
    with path.open("a") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            with ui.progress(f"Waiting for another build, which holds {path}"):
                fcntl.flock(file, mode)
        held_locks.add(file.fileno())
        try:
            yield
        finally:
            held_locks.remove(file.fileno())


@contextmanager
def scratch(name: str) -> Iterator[Path]:
    """Yield an empty folder, for the holder of a lock.

    The folder's name is fixed, so that the next holder can clear what a killed one left.
    """
    folder = cache_dir() / "scratch" / name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def discard(folder: Path) -> None:
    """Remove a folder by renaming it first, so that it is never seen half-deleted."""
    if folder.exists():
        with scratch(f"discard-{folder.parent.name}-{folder.name}") as trash:
            folder.rename(trash / folder.name)


def result_dir(kind: str, key: str) -> Path:
    return cache_dir() / "results" / kind / key[:KEY_LENGTH]


def claim(result: Path) -> bool:
    """Returns whether a result exists, and marks it as recently used."""
    with suppress(OSError):  # a read-only cache is still usable
        os.utime(result)
    return result.is_dir()


def obtain(result: Path, name: str, make: Callable[[Path], None]) -> Path:
    """Return a result. If it is missing, `make` fills a draft of it, under the lock `name`."""
    if not claim(result):
        with lock(name):
            if not claim(result):
                with scratch(name) as draft:
                    make(draft)
                    publish(draft, result)
    return result


def publish(draft: Path, result: Path, keep: int = KEEP_COUNT) -> None:
    """Rename a finished folder into place, and prune the old results of its kind."""
    result.parent.mkdir(parents=True, exist_ok=True)
    os.utime(draft)
    draft.rename(result)
    latest_first = sorted(result.parent.iterdir(), key=os.path.getmtime, reverse=True)
    for old in latest_first[keep:]:
        if time.time() - old.stat().st_mtime > KEEP_SECONDS:
            discard(old)
