"""Names for the PCs of a profile, from this machine's files, by way of binutils' readelf.

A PC gets a name only if it lies inside a symbol. addr2line would name the nearest one before
it, which in a stripped file is usually the wrong function.
"""

import os
import re
import subprocess
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.details import Pc
from tlbtrap.host.process_files import Locate
from tlbtrap.terminal import ui
from tlbtrap.vm.guest import host_path

MAX_FILES = 64
READELF_SECONDS = 120
DEBUG_FOLDER = Path("/usr/lib/debug")

_SEGMENT = re.compile(r"^ +LOAD +0x(\w+) 0x(\w+) 0x\w+ 0x(\w+) ", re.MULTILINE)
_SYMBOL = re.compile(
    r"^ *\d+: (\w+) +([1-9]\d*|0x\w+) (?:I?FUNC|NOTYPE) +(\w+) +\w+ +\d+ ([^@\n]+)", re.MULTILINE
)
_BUILD_ID = re.compile(r"Build ID: ([0-9a-f]{4,})")
_DEBUG_LINK = re.compile(r"'\.gnu_debuglink':\n +\[ +0\]  ([^/\n]+)")


class _Symbol(NamedTuple):
    start: int
    rank: tuple[int, bool, int]  # among aliases, the highest is the name that people know
    end: int
    name: str


class _Program:
    """The code segments and the functions of one ELF file; of any other file, none."""

    def __init__(self, path: Path) -> None:
        dump = _readelf(path)
        self._segments = [[int(n, 16) for n in segment] for segment in _SEGMENT.findall(dump)]
        if "Symbol table '.symtab'" not in dump:
            dump += _separate_symbols(path, dump)
        self._symbols = sorted(_symbol(*found) for found in _SYMBOL.findall(dump))
        # How far the symbols up to each one reach, as a function may have others inside it.
        self._reach = list(accumulate((symbol.end for symbol in self._symbols), max))

    def name(self, pc: Pc) -> Pc:
        # The file offset is the same wherever the program was loaded.
        for offset, address, size in self._segments:
            if offset <= pc.offset < offset + size:
                return self._name_at(pc, pc.offset - offset + address)
        return pc

    def _name_at(self, pc: Pc, address: int) -> Pc:
        index = bisect_right(self._symbols, address, key=lambda symbol: symbol.start) - 1
        while index >= 0 and self._reach[index] > address:
            symbol = self._symbols[index]
            if symbol.end > address:
                return replace(pc, symbol=symbol.name, symbol_offset=address - symbol.start)
            index -= 1
        return pc


def resolve(pcs: list[Pc], locate: Locate | None = None) -> list[Pc]:
    """Name the PCs in the MAX_FILES files with most walks. Whatever has no name stays as it is."""
    walks: Counter[str] = Counter()
    for pc in pcs:
        if pc.name.startswith("/") and pc.symbol is None:
            walks[pc.name] += pc.walks
    if walks and not host.BINUTILS.is_met():
        ui.warn(f"PCs get no names: {host.describe_missing([host.BINUTILS])}")
        return pcs

    named = list(pcs)
    for name, _ in walks.most_common(MAX_FILES):
        program = _Program((locate or host_path)(Path(name)))  # one at a time: tables can be large
        named = [program.name(pc) if pc.name == name else pc for pc in named]
    return named


def _symbol(value: str, size: str, binding: str, name: str) -> _Symbol:
    start = int(value, 16)
    rank = (not name.startswith("_"), binding != "LOCAL", -len(name))
    return _Symbol(start, rank, start + int(size, 0), name)


def _separate_symbols(path: Path, dump: str) -> str:
    """The dump of a stripped file's debug file, if one with its build ID is where gdb looks."""
    if not (found := _BUILD_ID.search(dump)):
        return ""
    build_id = found[1]
    places = [DEBUG_FOLDER / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"]
    if link := _DEBUG_LINK.search(dump):
        folders = (path.parent, path.parent / ".debug", Path(f"{DEBUG_FOLDER}{path.parent}"))
        places += [folder / link[1] for folder in folders]
    return next((text for text in map(_readelf, places) if f"Build ID: {build_id}" in text), "")


def _readelf(path: Path) -> str:
    # Opening a device or a FIFO might have effects, or never end.
    if not os.path.isfile(path):
        return ""
    options = ["--wide", "--segments", "--notes", "--syms", "--demangle"]
    options += ["--string-dump=.gnu_debuglink", "--debug-dump=no-follow-links"]
    try:
        done = subprocess.run(
            [host.find_program(host.BINUTILS.evidence) or host.BINUTILS.evidence, *options, path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"LC_ALL": "C"},
            timeout=READELF_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
