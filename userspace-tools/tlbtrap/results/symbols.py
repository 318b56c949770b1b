"""Finds the function name of each PC in a profile, from this machine's files.

A PC gets a name only if it lies inside a symbol. addr2line would name the nearest symbol before the
PC, which in a stripped file is usually the wrong function.
"""

import re
import subprocess
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from tlbtrap import host
from tlbtrap.details import Pc
from tlbtrap.host.process_files import Locate
from tlbtrap.results import elf
from tlbtrap.terminal import ui
from tlbtrap.vm.guest import host_path

MAX_FILES = 64
DEMANGLER_SECONDS = 60
DEBUG_FOLDER = Path("/usr/lib/debug")

# A mangled name, as C++ and Rust compilers write it.
_MANGLED = re.compile(r"_[ZR][\w.$]+", re.ASCII)


class _Program:
    """The code segments and the functions of one ELF file. A file of another kind has none."""

    def __init__(self, path: Path) -> None:
        contents = elf.read(path)
        self._segments = contents.segments
        separate = _separate_functions(path, contents) if contents.is_stripped else ()
        self._symbols = sorted((*contents.functions, *separate), key=_by_address_and_fame)
        # The highest end among the symbols up to each index. A lookup needs it because a function
        # may have other symbols inside it.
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
    """Name the PCs in the MAX_FILES files with most walks. Other PCs are returned unchanged."""
    walks: Counter[str] = Counter()
    for pc in pcs:
        if pc.name.startswith("/") and pc.symbol is None:
            walks[pc.name] += pc.walks

    named = list(pcs)
    for name, _ in walks.most_common(MAX_FILES):
        # Files are read one at a time, because their symbol tables can be large.
        program = _Program((locate or host_path)(Path(name)))
        named = [program.name(pc) if pc.name == name else pc for pc in named]
    return _demangled(named)


def _by_address_and_fame(function: elf.Function) -> tuple[int, bool, bool, int, str]:
    """A sort key that orders by address, and puts the best-known name last among aliases."""
    start, _, name, is_local = function
    return start, not name.startswith("_"), not is_local, -len(name), name


def _separate_functions(path: Path, stripped: elf.Contents) -> tuple[elf.Function, ...]:
    """Returns the functions in a stripped file's debug file.

    The debug file must be where gdb looks for it, and have the same build ID.
    """
    if not (build_id := stripped.build_id):
        return ()
    places = [DEBUG_FOLDER / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"]
    if stripped.debug_link:
        folders = (path.parent, path.parent / ".debug", Path(f"{DEBUG_FOLDER}{path.parent}"))
        places += [folder / stripped.debug_link for folder in folders]
    return next((one.functions for one in map(elf.read, places) if one.build_id == build_id), ())


def _demangled(pcs: list[Pc]) -> list[Pc]:
    mangled = sorted({pc.symbol for pc in pcs if pc.symbol and _MANGLED.fullmatch(pc.symbol)})
    if not mangled:
        return pcs
    demangler = host.BINUTILS.evidence
    try:
        plain = subprocess.check_output(
            [host.find_program(demangler) or demangler, "--no-verbose"],
            input="\n".join(mangled),
            text=True,
            errors="replace",
            timeout=DEMANGLER_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        ui.warn(f"C++ names stay mangled, as binutils' {demangler} is missing or has failed")
        return pcs
    names = dict(zip(mangled, plain.split("\n"), strict=False))
    return [replace(pc, symbol=names[pc.symbol]) if pc.symbol in names else pc for pc in pcs]
