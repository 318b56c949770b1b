"""Reads the layout and the pages of a machine's physical memory from /proc."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tlbtrap import host
from tlbtrap.analysis.scan import pages
from tlbtrap.analysis.scan.pages import Classes, Page
from tlbtrap.analysis.scan.vocabulary import GIGABYTE
from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import key_values

PAGE_SHIFT = 12
MAX_GIGABYTES = 32 * 1024
PROC = Path("/proc")
NEEDS_ROOT = "this needs root, outside any user namespace"


class Zone(NamedTuple):
    node: int
    name: str
    frames: range

    @property
    def is_movable(self) -> bool:
        return self.name == "Movable"


@dataclass(frozen=True)
class Machine:
    proc: Path
    ram: list[range]
    zones: list[Zone]
    per_cpu_pages: int
    available_pages: int
    contiguitas: dict[str, int]
    gigantic_from_movable: bool

    def gigabytes(self) -> Iterator[tuple[int, Classes]]:
        """Yields each gigabyte's first frame and its pages' classes.

        Gigabytes without any memory are skipped, so holes in the address space cost nothing.
        """
        parts: dict[int, list[range]] = {}
        for frames in self.ram:
            for first in range(frames.start // GIGABYTE * GIGABYTE, frames.stop, GIGABYTE):
                parts.setdefault(first, []).append(frames)
        try:
            file = (self.proc / "kpageflags").open("rb")
        except PermissionError:
            raise TlbtrapError(f"cannot read {self.proc / 'kpageflags'}: {NEEDS_ROOT}") from None
        with file:
            for first, ram in sorted(parts.items()):
                file.seek(8 * first)
                flags = np.frombuffer(file.read(8 * GIGABYTE), np.uint64)
                classes = np.full(GIGABYTE, Page.ABSENT, np.uint8)
                classes[: len(flags)] = pages.classify(flags)
                # kpageflags shows a hole within a memory section as reserved pages.
                classes[~covered(first, ram)] = Page.ABSENT
                yield first, classes


def covered(first: int, spans: list[range]) -> NDArray[np.bool_]:
    """Returns, for each frame of the gigabyte at `first`, whether it is in any of the spans."""
    mask = np.zeros(GIGABYTE, bool)
    for span in spans:
        mask[max(span.start - first, 0) : max(span.stop - first, 0)] = True
    return mask


def read(proc: Path = PROC) -> Machine:
    zoneinfo, contiguitas = (proc / "zoneinfo").read_text(), _optional(proc / "contiguitas")
    return Machine(
        proc,
        _ram(proc),
        list(_zones(zoneinfo)),
        sum(map(int, re.findall(r"^ +count: +(\d+)", zoneinfo, re.MULTILINE))),
        available_pages(proc),
        key_values.numbers(contiguitas),
        bool(contiguitas) or _optional(proc / "sys/vm/movable_gigantic_pages").strip() == "1",
    )


def available_pages(proc: Path = PROC) -> int:
    return host.available_bytes(proc) >> PAGE_SHIFT


def _optional(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _ram(proc: Path) -> list[range]:
    lines = re.findall(r"(\w+)-(\w+) : System RAM", (proc / "iomem").read_text())
    ram = [range(-(-int(a, 16) >> PAGE_SHIFT), int(z, 16) + 1 >> PAGE_SHIFT) for a, z in lines]
    if not any(ram):
        raise TlbtrapError(f"{proc / 'iomem'} shows no addresses: {NEEDS_ROOT}")
    if sum(map(len, ram)) > MAX_GIGABYTES * GIGABYTE:
        raise TlbtrapError(f"too much memory to scan (the limit is {MAX_GIGABYTES >> 10} TiB)")
    return ram


def _zones(zoneinfo: str) -> Iterator[Zone]:
    for text in re.split(r"^Node ", zoneinfo, flags=re.MULTILINE):
        found = re.match(r"(\d+), zone +(\w+).* spanned +(\d+).*start_pfn: +(\d+)", text, re.DOTALL)
        if found and found[2] != "Device":
            start = int(found[4])
            yield Zone(int(found[1]), found[2], range(start, start + int(found[3])))
