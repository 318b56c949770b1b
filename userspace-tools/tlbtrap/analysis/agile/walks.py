"""Step 2: reads the walks and the changes to mappings of a trapped run under nested paging."""

import subprocess
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder

Numbers = NDArray[np.int64]
Spans = list[tuple[int, int]]


class Walks(NamedTuple):
    """A run's walks in order, as parallel arrays. The levels count from 1, for a PTE."""

    va: Numbers
    tlb_level: Numbers
    leaf_level: Numbers  # the level of the leaf in the guest's page table
    guest_accesses: Numbers
    host_accesses: Numbers

    @classmethod
    def unpack(cls, words: Numbers) -> "Walks":
        low = [words >> shift & 7 for shift in (0, 3, 6, 9)]
        return cls(words >> 12 << 12, low[0] + 1, low[1] + 1, low[2], low[3])


def read(trace: Path) -> tuple[Walks, Numbers, str]:
    """Returns the walks, the number of walks before each flush, and the changes to the regions."""
    walks, flushes, regions = map(trace.with_name, ("walks", "flushes", "regions"))
    options = ["--model=none", f"--walks={walks}", f"--flushes={flushes}", f"--regions={regions}"]
    done = subprocess.run(
        [tools_folder() / "tlbtrap-replay", *options, trace], capture_output=True, errors="replace"
    )
    if done.returncode:
        raise TlbtrapError(done.stderr.strip())
    return Walks.unpack(np.fromfile(walks, "<i8")), np.fromfile(flushes, "<i8"), regions.read_text()


def check_layouts(maps: str, regions: str) -> None:
    """Fail unless both runs end with the same addresses mapped.

    Only the top of the stack is compared, because the stack's size may differ.
    """
    first, second = _of_maps(maps), _of_regions(regions)
    if first != second:
        start, end = min(set(first) ^ set(second))
        raise TlbtrapError(
            f"the two runs do not line up: only one ends with {start:#x}-{end:#x} mapped. "
            "The program must map its memory in the same way each time"
        )


def _of_maps(maps: str) -> Spans:
    spans = []
    for line in maps.splitlines():
        start, end = (int(word, 16) for word in line.split()[0].split("-"))
        if not line.endswith("[vsyscall]"):
            spans.append((end - 1, end) if line.endswith("[stack]") else (start, end))
    return _joined(spans)


def _of_regions(regions: str) -> Spans:
    edges: list[int] = []  # the starts and ends of the mapped spans, alternately
    for line in regions.splitlines():
        what, *numbers = line.split()
        start, end = (int(number, 16) for number in numbers)
        first, last = bisect_left(edges, start), bisect_right(edges, end)
        added = [] if what == "gone" else [end - 1 if what == "stack" else start, end]
        edges[first:last] = [*[start] * (first % 2), *added, *[end] * (last % 2)]
    return _joined(zip(edges[::2], edges[1::2], strict=True))


def _joined(spans: Iterable[tuple[int, int]]) -> Spans:
    joined: Spans = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
