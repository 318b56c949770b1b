"""Allows or refuses one command transparent huge pages, and watches whether it gets them.

No setting of the system is changed.
"""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from tlbtrap.measure.machines import tools_folder
from tlbtrap.policies import THP_SWITCH
from tlbtrap.storage.schema import Unsigned

LAUNCHER = "tlbtrap-launch"
SETTINGS = Path(THP_SWITCH).parent
ZERO_PAGE_SWITCH = SETTINGS / "use_zero_page"
HUGE_PAGE_BYTES = 2 << 20

# Looks are spaced out, because each reads all the page tables and holds up the
# program's mmap() calls meanwhile.
_LEAST_PAUSE_S = 0.005
_PAUSE_PER_LOOK = 10


@dataclass(frozen=True)
class Usage:
    """The memory in use at one moment, in bytes."""

    resident: Unsigned
    anonymous: Unsigned
    huge: Unsigned  # the part of `anonymous` that is in huge pages

    @property
    def share(self) -> float:
        return self.huge / self.anonymous if self.anonymous else 0.0


NO_USAGE = Usage(0, 0, 0)


@dataclass
class Peak:
    tree: Usage  # the usage of all the processes together, when they had most anonymous memory
    largest: Usage  # the usage of the process that had most resident memory


def launcher(label: str) -> list[str]:
    """Returns a command prefix that gives a command and its descendants the `label` page size."""
    return [str(tools_folder() / LAUNCHER), label]


def system_mode() -> str:
    """Returns the THP mode for 2 MiB pages: always, madvise, or never (also without THP)."""
    for switch in (SETTINGS / "hugepages-2048kB/enabled", SETTINGS / "enabled"):
        with suppress(FileNotFoundError):
            if chosen := re.search(r"\[(always|madvise|never)\]", switch.read_text()):
                return chosen[1]
    return "never"


def reading_first_keeps_huge_pages() -> bool:
    """Whether memory that is read before it is written ends up in huge pages on this machine.

    The read maps the huge zero page, and before Linux 6.13 the write then splits it.
    """
    with suppress(FileNotFoundError):
        if ZERO_PAGE_SWITCH.read_text().strip() == "0":
            return True
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 13)


def why_none(usage: Usage, mode: str) -> str:
    """Returns a clause with the cause and the remedy, for a THP run that got no huge pages."""
    if mode == "never":
        return f"the system's THP mode is never; have root write madvise to {SETTINGS}/enabled"
    if usage.anonymous < HUGE_PAGE_BYTES:
        return (
            "the program was never seen with 2 MiB of anonymous memory; "
            "give it a larger input, or a longer run"
        )
    read_first = "before Linux 6.13, memory that is read before it is written gets none either"
    if mode == "madvise":
        return (
            "the system's THP mode is madvise, and the program did not ask for them: it maps its "
            "own memory, or its malloc is not that of glibc 2.35 or later, as in an old or static "
            "build; have it call madvise(MADV_HUGEPAGE), or use a machine whose mode is always "
            f"({read_first})"
        )
    return (
        "the program refuses them or has no aligned 2 MiB of anonymous memory, or the machine "
        f"has no free huge page; see thp_fault_fallback in /proc/vmstat ({read_first})"
    )


@contextmanager
def watch(pid: int, *, with_root: bool = True) -> Iterator[Peak]:
    """Sample a process and its descendants. The peak is final once the block has ended.

    `with_root=False` leaves out the process itself, for a tool such as perf.
    """
    peak = Peak(NO_USAGE, NO_USAGE)
    done = threading.Event()

    def sample() -> None:
        pause = 0.0
        while not done.wait(pause):
            start = time.thread_time()
            _look(peak, [*([pid] if with_root else []), *_descendants(pid)])
            pause = max(_LEAST_PAUSE_S, _PAUSE_PER_LOOK * (time.thread_time() - start))

    thread = threading.Thread(target=sample, daemon=True)
    thread.start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def _look(peak: Peak, pids: list[int]) -> None:
    usages = [_usage(pid) for pid in pids]
    tree = Usage(*map(sum, zip(*map(astuple, [NO_USAGE, *usages]), strict=True)))
    # On a tie the later look wins, because khugepaged may have made huge pages meanwhile.
    peak.tree = max(tree, peak.tree, key=lambda usage: usage.anonymous)
    peak.largest = max([*usages, peak.largest], key=lambda usage: usage.resident)


def _usage(pid: int) -> Usage:
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except OSError:  # the process has ended, or is set-user-ID
        return NO_USAGE
    kib = dict(re.findall(r"^(\w+): +(\d+) kB$", rollup, re.MULTILINE))
    return Usage(*(int(kib.get(key, 0)) << 10 for key in ("Rss", "Anonymous", "AnonHugePages")))


def _descendants(root: int) -> list[int]:
    """Returns a process's descendants.

    They are found from each process's parent, because not every kernel has
    /proc/PID/task/TID/children.
    """
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            after_name = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2]
            children[int(after_name.split()[1])].append(int(name))
    found = children.pop(root, [])
    for pid in found:
        found += children.pop(pid, [])
    return found
