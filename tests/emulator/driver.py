"""The emulator's C interface in Python, by way of a pipe to driver.c."""

import select
import subprocess
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

PAGE = 1 << 12
HUGE = 1 << 21
GIANT = 1 << 30
TOP = (1 << 64) - 1
REPLY_TIMEOUT_S = 30


class Access(IntEnum):
    READ = 0
    WRITE = 1
    FETCH = 2
    KERNEL = 3


class Lookup(IntEnum):
    L1_HIT = 0
    L2_HIT = 1
    WALK = 2


class Change(IntEnum):
    NEW = 0
    GROWN = 1
    GONE = 2


class Page(NamedTuple):
    va: int
    shift: int


class Miss(NamedTuple):
    va: int
    shift: int = 12
    access: Access = Access.READ
    pc: int = 0x400000
    offset: int = 0
    range_start: int = 0
    range_end: int = 0
    perms: int = 1


class Invalidation(NamedTuple):
    start: int = 0
    end: int = 0
    stride_shift: int = 12
    everything: bool = False


class Region(NamedTuple):
    change: Change
    start: int
    end: int
    time: int


class Refused(Exception):
    """emu_create() failed; the exception's text is its message."""

    def __init__(self, errno: int, message: str):
        super().__init__(message)
        self.errno = errno


def _encode(spec: str | bytes | None) -> str:
    if spec is None:
        return "-"
    return "=" + (spec if isinstance(spec, bytes) else spec.encode()).hex()


class Emulator:
    def __init__(self, program: Path):
        self._process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def close(self) -> None:
        """Fails if a sanitizer has a finding, a leak included."""
        try:
            self._process.communicate(timeout=REPLY_TIMEOUT_S)
        finally:
            self._process.kill()
        assert self._process.returncode == 0, "the driver failed: see its stderr"

    def _call(self, *words: str | int) -> list[str]:
        line = " ".join(word if isinstance(word, str) else str(word & TOP) for word in words)
        self._process.stdin.write(line + "\n")
        self._process.stdin.flush()
        ready, _, _ = select.select([self._process.stdout], [], [], REPLY_TIMEOUT_S)
        assert ready, f"the driver hangs at: {line[:200]}"
        reply = self._process.stdout.readline()
        assert reply.endswith("\n"), f"the driver died at: {line[:200]}"
        return reply.split()

    def create(self, tlb=None, models=None, *, error_size=256, failing_allocation=0) -> str:
        """Replaces the instance, and returns the new one's description."""
        errno, text = self._call(
            "create", _encode(tlb), _encode(models), error_size, failing_allocation
        )
        text = bytes.fromhex(text[1:]).decode("ascii")
        if int(errno):
            raise Refused(int(errno), text)
        return text

    def access(self, miss: Miss) -> tuple[Lookup, Page | None]:
        """Returns the lookup's result and the evicted page. A walk goes on to the models."""
        lookup, va, shift = map(int, self._call("access", *miss))
        return Lookup(lookup), Page(va, shift) if shift else None

    def walk(self, miss: Miss) -> None:
        self._call("walk", *miss)

    def invalidate(self, invalidation: Invalidation) -> list[Page]:
        """Returns the pages that left the L1s, sorted."""
        numbers = [int(word) for word in self._call("invalidate", *invalidation)]
        return sorted(map(Page, numbers[::2], numbers[1::2]))

    def region(self, region: Region) -> None:
        self._call("region", *region)

    def read(self, now: int = 0) -> dict[str, int]:
        words = self._call("read", now)
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    def group(self, group: str, now: int = 0) -> dict[str, int]:
        """One group's counters that are not 0, by their short names."""
        return {
            key.removeprefix(f"{group}."): value
            for key, value in self.read(now).items()
            if value and key.startswith(f"{group}.")
        }

    def outcome(self, group: str, miss: Miss) -> str:
        """Feeds a walk to the models, and names the first of a group's counters to rise."""
        before = self.group(group)
        self.walk(miss)
        return next(name for name, count in self.group(group).items() if count != before.get(name))


def walk_in(first: int, end: int, page: int | None = None, **fields) -> Miss:
    """A walk for `page`, by default the first, in the range of 4 KiB pages [first, end)."""
    va = (first if page is None else page) * PAGE
    return Miss(va, range_start=first * PAGE, range_end=end * PAGE, **fields)


def invlpg(first: int, end: int | None = None, **fields) -> Invalidation:
    """Invalidates the 4 KiB page `first`, or the pages [first, end)."""
    return Invalidation(first * PAGE, (end or first + 1) * PAGE, **fields)
