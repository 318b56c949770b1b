"""Trace files of every version, written from docs/formats.md and independent of the C code."""

import io
import struct
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .events import GONE, LEVELS, MASK, NAMED, Path, Type, detailed, event, nested

MAGIC = b"\x89tlbtrap\r\n\x1a\n"
VERSION = 4
CHUNK = 1 << 20
HEADER = struct.Struct("<IIQ")


class Parts(NamedTuple):
    config: bytes
    events: bytes
    totals: bytes
    processes: bytes
    end: bytes = b""


def checksum(sum, part, content):
    padded = struct.pack("<II", part, len(content)) + content + bytes(8 - len(content) % 8)
    for (word,) in struct.iter_unpack("<Q", padded):
        sum = (sum ^ word) * 0x9E3779B97F4A7C15 & MASK
        sum ^= sum >> 32
    return sum


def join(parts, version=VERSION):
    pieces, sum = [MAGIC, struct.pack("<I", version)], version
    for part, whole in enumerate(parts, 1):
        for start in range(0, len(whole) + 1, CHUNK):
            content = whole[start : start + CHUNK]
            sum = checksum(sum, part, content)
            pieces += [HEADER.pack(part, len(content), sum), content]
    return b"".join(pieces)


def split(trace):
    parts, position = [b""] * 5, len(MAGIC) + 4
    while position < len(trace):
        part, length, _ = HEADER.unpack_from(trace, position)
        position += HEADER.size + length
        parts[part - 1] += trace[position - length : position]
    return Parts(*parts)


def version_of(trace):
    return struct.unpack_from("<I", trace, len(MAGIC))[0]


class Translation(NamedTuple):
    offset: int = 0
    start: int = 0
    end: int = 0
    shift: int = 0
    perms: int = 0


@dataclass
class Site:
    pc: int = 0
    access: int = 0
    va: int = 0
    stride: int = 0
    next: int = 0
    translation: Translation = Translation()  # noqa: RUF009


@dataclass
class Block:
    range: tuple = (0, 0)
    path: Path = Path()  # noqa: RUF009


class Stream:
    """Iterates over the events of a trace, and notes the tags and flags that it meets."""

    def __init__(self, trace):
        self.version = version_of(trace)
        self.read = io.BytesIO(split(trace).events).read
        self.process = self.time = self.thread = self.address = 0
        self.sites = defaultdict(Site)
        self.site = self.sites[0]
        self.small, self.large = defaultdict(Translation), defaultdict(Translation)
        self.tables, self.marks = defaultdict(int), defaultdict(bool)
        self.guests = defaultdict(Translation)
        self.blocks, self.paths = defaultdict(Block), defaultdict(Path)
        self.miss_tags, self.detail_flags, self.nested_flags = set(), set(), set()

    def byte(self):
        return self.read(1)[0]

    def number(self):
        first = self.byte()
        if not first:
            return int.from_bytes(self.read(8), "little")
        length = (first & -first).bit_length()
        return int.from_bytes(bytes([first]) + self.read(length - 1), "little") >> length

    def signed(self, shift=0):
        low, zigzag = divmod(self.number(), 1 << (64 - shift))
        return ((zigzag >> 1 ^ -(zigzag & 1)) << shift) + low

    def __iter__(self):
        while tag := self.read(1):
            if tag == b"\x80":
                self.process += self.signed()
            elif tag == b"\x81":
                self.time = (self.time + self.signed()) & MASK
            elif tag == b"\x82":
                self.thread += self.signed()
            elif tag < b"\x80" or (tag == b"\x8c" and self.version >= 2):
                yield self.whole_miss(tag[0])
            elif tag == b"\x8d" and self.version >= 3:
                yield self.halves(self.whole_miss(self.byte()))
            else:
                yield self.other(tag[0])

    def event(self, type, *fields, name=b""):
        return event(type, self.process, self.time, *(n & MASK for n in fields), name=name)

    def whole_miss(self, tag):
        flags, tag = (self.byte(), self.byte()) if tag == 0x8C else (0, tag)
        return self.detail(flags, self.miss(tag))

    def miss(self, tag):
        self.miss_tags.add(tag)
        last = self.site
        if tag & 0x04:
            last.next = self.byte()
        site = self.site = self.sites[last.next]
        if tag & 0x08:
            site.access, site.pc = self.byte(), last.pc + self.signed()
            site.va, site.translation, site.stride = last.va, last.translation, 0
        if tag & 0x10:
            site.stride = self.signed()
        va = (site.va + site.stride) & MASK
        small, large = (va >> 12) % 2048, (va >> 21) % 1024
        if tag & 3 == 3:
            self.small[small] = self.large[large] = self.translation(tag, site, va)
        known = [site.translation, self.small[small], self.large[large], self.large[large]]
        site.va, site.translation = va, known[tag & 3]
        offset, start, end, shift, perms = site.translation
        fields = (site.pc, va, va + offset, start, end, self.thread, shift, site.access, perms)
        return self.event(Type.MISS, *fields)

    def translation(self, tag, site, va):
        last = site.translation
        shift, perms = (self.byte(), self.byte()) if tag & 0x20 else (last.shift, last.perms)
        page = va >> shift << shift
        frame = ((site.va + last.offset) >> shift << shift) + self.signed(shift)
        below, above = (self.signed(12), self.signed(12)) if tag & 0x40 else (0, 0)
        return Translation(frame - page, page + below, page + (1 << shift) + above, shift, perms)

    def detail(self, flags, miss):
        self.detail_flags.add(flags)
        va = miss.fields[1]
        slots = [(n, (va >> 21 + 9 * n) % (16 if n else 4096)) for n in range(LEVELS)]
        for level, slot in enumerate(slots):
            if flags & 1 << level:
                self.tables[slot] = (self.tables[slot] + self.signed(12)) & MASK
        line = self.read(8) if flags & 0x20 else None
        self.marks[slots[0]] ^= bool(flags & 0x40)
        return detailed(miss, [self.tables[slot] for slot in slots], line, self.marks[slots[0]])

    def range_near(self, address):
        return tuple((address >> 12 << 12) + self.signed(12) for _ in range(2))

    def change(self, path):
        shift, offset = self.byte(), path.offset + self.signed(12)
        return Path(shift, offset, tuple((old + self.signed(12)) & MASK for old in path.tables))

    def halves(self, miss):
        flags, va = self.byte(), miss.fields[1]
        self.nested_flags.add(flags)
        guest = self.guests[(va >> 21) % 1024]
        if flags & 0x40:
            shift, offset = self.byte(), guest.offset + self.signed(12)
            guest = self.guests[(va >> 21) % 1024] = Translation(
                offset, *self.range_near(va), shift
            )
        gpa = (va + guest.offset) & MASK
        block = self.blocks[(gpa >> 21) % 1024]
        if flags & 0x80:
            block.range = self.range_near(gpa)
        if flags & 0x20:
            block.path = self.change(block.path)
        entries = miss.fields[-LEVELS:]
        slots = [(n, (entry >> 12) % (16 if n else 2048)) for n, entry in enumerate(entries)]
        for level, slot in enumerate(slots):
            if flags & 1 << level:
                self.paths[slot] = self.change(self.paths[slot])
        ranges, paths = ((guest.start, guest.end), block.range), [self.paths[s] for s in slots]
        return nested(miss, gpa, guest.shift, *ranges, block.path, paths)

    def span(self):
        self.address += self.signed(12)
        return self.address, self.address + self.signed(12)

    def other(self, tag):
        if tag in (0x83, 0x84):
            stride_shift = self.byte()
            return self.event(Type.INVALIDATION, *self.span(), stride_shift, tag == 0x84)
        if tag == 0x85:
            change, kind, span = self.byte(), self.byte(), self.span()
            if kind != NAMED or change == GONE:
                return self.event(Type.REGION, *span, change, kind)
            offset = self.signed(12)
            name = self.read(self.number())
            return self.event(Type.REGION, *span, change, kind, offset, name=name)
        if tag == 0x8B and self.version >= 2:
            index, span = self.number(), self.span()
            return self.event(Type.WINDOW, *span, self.signed(12), self.signed(12), index)
        if tag == 0x8E and self.version >= 4:
            return self.event(Type.MARK, self.number(), self.number())
        if tag > 0x8A:
            raise ValueError(f"version {self.version} has no tag {tag:#x}")
        type = Type(Type.CONTROL + tag - 0x86)
        return self.event(type) if type == Type.PROCESS_END else self.event(type, self.number())
