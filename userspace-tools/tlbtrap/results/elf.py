"""Reads an ELF file's segments, its functions, and the place of its debug file."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_ST_INFO_BIND, ENUM_ST_INFO_TYPE
from elftools.elf.sections import NoteSection, Section

# STT_LOOS is GNU's indirect function. Assembly often leaves its functions without a type.
_CODE_TYPES = {ENUM_ST_INFO_TYPE[name] for name in ("STT_FUNC", "STT_LOOS", "STT_NOTYPE")}
_FIRST_RESERVED_SECTION = 0xFF00


class Segment(NamedTuple):
    offset: int
    address: int
    size: int  # the segment's size in the file


class Function(NamedTuple):
    start: int
    end: int
    name: str  # mangled
    is_local: bool


class Contents(NamedTuple):
    segments: tuple[Segment, ...] = ()
    functions: tuple[Function, ...] = ()
    is_stripped: bool = True
    build_id: str = ""
    debug_link: str = ""


def read(path: Path) -> Contents:
    """Returns a file's contents, which are empty if it is missing, damaged or not ELF."""
    # Opening a device or a FIFO might have effects, or never end.
    if not os.path.isfile(path):
        return Contents()
    try:
        with path.open("rb") as file:
            return _contents(ELFFile(file))
    except Exception:  # pyelftools fails in many ways on a damaged file, besides its ELFError
        return Contents()


def _contents(elf: ELFFile) -> Contents:
    sections = list(elf.iter_sections())
    tables = [one for one in sections if one["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")]
    notes = (note for one in sections if isinstance(one, NoteSection) for note in one.iter_notes())
    links = (_data(one).partition(b"\0")[0] for one in sections if one.name == ".gnu_debuglink")
    return Contents(
        tuple(
            Segment(one["p_offset"], one["p_vaddr"], one["p_filesz"])
            for one in elf.iter_segments("PT_LOAD")
        ),
        # A valid file has at most one symbol table of each kind, so only two are read.
        tuple(function for table in tables[:2] for function in _functions(elf, table)),
        all(table["sh_type"] != "SHT_SYMTAB" for table in tables),
        next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), ""),
        os.path.basename(os.fsdecode(next(links, b""))),
    )


def _functions(elf: ELFFile, table: Section) -> Iterator[Function]:
    """Yields the functions of a symbol table.

    The entries are unpacked here, because iter_symbols() takes seconds on a JVM or a browser.
    """
    names, entries = _data(elf.get_section(table["sh_link"])), _data(table)
    if elf.elfclass == 64:
        rows = struct.iter_unpack("<IBxHQQ", entries)
    else:
        narrow = struct.iter_unpack("<IIIBxH", entries)
        rows = ((name, info, index, start, size) for name, start, size, info, index in narrow)
    for name, info, index, start, size in rows:
        if size and info & 0xF in _CODE_TYPES and 0 < index < _FIRST_RESERVED_SECTION:
            unversioned = names[name : names.index(0, name)].partition(b"@")[0]
            is_local = info >> 4 == ENUM_ST_INFO_BIND["STB_LOCAL"]
            yield Function(start, start + size, os.fsdecode(unversioned), is_local)


def _data(section: Section) -> bytes:
    if section.data_size > section.elffile.stream_len:
        raise ValueError("a section is larger than its file")
    return section.data()
