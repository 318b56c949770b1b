"""Events as plain tuples, in the order of codec.c's fields, and seeded streams of them."""

from enum import IntEnum
from typing import NamedTuple

MASK = 2**64 - 1
READ, WRITE, FETCH, KERNEL = range(4)
NEW, GROWN, GONE = range(3)
ANONYMOUS, HEAP, STACK, NAMED = range(4)
START, STOP, RESET = range(3)
NR_FIELDS, LEVELS, WINDOWS = 16, 5, 32
ABSENT, FAR = -128, -127


class Type(IntEnum):
    MISS = 0
    INVALIDATION = 1
    REGION = 2
    CONTROL = 3
    PROCESS_START = 4
    PROCESS_END = 5
    THREAD_START = 6
    THREAD_END = 7
    WINDOW = 8
    MARK = 9


class Path(NamedTuple):
    """How the host maps a guest-physical address."""

    shift: int = 0
    offset: int = 0
    tables: tuple = (0,) * LEVELS


class Event(NamedTuple):
    type: int
    process: int
    time: int
    fields: tuple
    name: bytes = b""
    halves: tuple = ()  # of a miss in two dimensions

    def line(self):
        numbers = (self.type, self.process, self.time, *self.fields, *self.halves)
        return f"{' '.join(f'{n:x}' for n in numbers)} {self.name.hex()}\n"


def event(type, process, time=0, *fields, name=b""):
    return Event(type, process, time, (*fields, *[0] * (NR_FIELDS - len(fields))), name)


def leaf_level(shift):
    return (shift - 12) // 9


def implied_line(va, start, end, shift):
    own = va >> shift
    pages = range(own - own % 8, own - own % 8 + 8)
    return [page - own if start <= page << shift < end else FAR for page in pages]


def entries_in(tables, address, shift):
    return [
        table + (address >> 12 + 9 * n) % 512 * 8 if table and n >= leaf_level(shift) else 0
        for n, table in enumerate(tables)
    ]


def detailed(miss, tables=(0,) * LEVELS, line=None, reserved=False):
    """Fills in what version 2 added. The defaults are what a trace need not spell out."""
    _, va, _, start, end, _, shift, *_ = miss.fields
    line = bytes(n % 256 for n in line or implied_line(va, start, end, shift))
    added = (int(reserved), int.from_bytes(line, "little"), *entries_in(tables, va, shift))
    return miss._replace(fields=(*miss.fields[:9], *added))


def nested(miss, guest_pa, guest_shift, guest_range, host_range, data, paths):
    """Fills in what version 3 added. `paths` has one for each of the miss's entries."""

    def follow(path, gpa):
        return (
            path.shift and gpa + path.offset,
            path.shift,
            *entries_in(path.tables, gpa, path.shift),
        )

    halves = [guest_pa, guest_shift, *guest_range, *host_range]
    halves += follow(data._replace(offset=miss.fields[2] - guest_pa), guest_pa)
    for entry, path in zip(miss.fields[-LEVELS:], paths, strict=True):
        halves += follow(path if entry else Path(), entry)
    return miss._replace(halves=tuple(n & MASK for n in halves))


def guest_miss(process, page, guest_shift=12, host_shift=12, **fields):
    """As miss(), through four levels of table on each side."""

    def tables(first, shift):
        return tuple(first + (n << 12) if leaf_level(shift) <= n < 4 else 0 for n in range(LEVELS))

    plain = miss(process, page, **fields)
    va, gpa = page << 12, (page << 12) + (1 << 30)
    joined = (*plain.fields[:6], min(guest_shift, host_shift), *plain.fields[7:])
    walked = detailed(plain._replace(fields=joined), tables(1 << 20, guest_shift))
    path = Path(host_shift, 1 << 32, tables(1 << 40, host_shift))
    return nested(
        walked, gpa, guest_shift, (va, va + 4096), (gpa, gpa + 4096), path, [path] * LEVELS
    )


def window(process, index, start=0, end=0, bases=(0, 0), time=0):
    return event(Type.WINDOW, process, time, start, end, *bases, index)


def miss(process, page, time=0, *, thread=1, access=READ, pc=0x401000, frame=None):
    """To a 4 KiB page that is a range by itself."""
    va, pa = page << 12, (2 * page if frame is None else frame) << 12
    fields = (pc, va, pa, va, va + 4096, thread, 12, access, 1)
    return detailed(event(Type.MISS, process, time, *fields))


def life(process, events, *, parent=0, start=0, end=0):
    first = event(Type.PROCESS_START, process, start, parent)
    return [first, *events, event(Type.PROCESS_END, process, end)]


def _any_number(rng, bits=64):
    """Of every length, with the edges of each, and often page-aligned."""
    power = 1 << rng.randrange(bits + 1)
    number = rng.choice([power, power - 1, -power, rng.randrange(power), rng.getrandbits(bits)])
    return (number << rng.choice([0, 0, 12, 21])) % 2**bits


def wild_stream(rng, count):
    """Any value in any field, drawn from small pools as well, so that predictions hit too."""
    pcs = [_any_number(rng) for _ in range(400)]
    pages = [_any_number(rng) for _ in range(30)]
    translations = [
        (*(_any_number(rng) for _ in range(3)), rng.choice([12, 21, 30]), rng.randrange(256))
        for _ in range(8)
    ]
    tables = [0] * LEVELS
    process = time = thread = va = 0
    for _ in range(count):
        process = _any_number(rng, 32) if rng.random() < 0.1 else process
        thread = _any_number(rng, 32) if rng.random() < 0.1 else thread
        time = _any_number(rng) if rng.random() < 0.1 else time
        if rng.random() < 0.2:
            yield _wild_other(rng, process, time)
            continue
        va = rng.choice([rng.choice(pages), rng.choice(pages) ^ 4096, (va + 64) & MASK])
        offset, start, end, shift, perms = rng.choice(translations[: rng.choice([1, 2, 8])])
        if rng.random() < 0.2:
            offset, start = _any_number(rng), va >> shift << shift
            end = (start + (1 << shift)) & MASK
        pc, access = rng.choice(pcs[: rng.choice([1, 2, 400])]), rng.choice([0, 0, 0, 1, 2, 3])
        fields = (pc, va, (va + offset) & MASK, start, end, thread, shift, access, perms)
        tables = [_any_number(rng) & ~4095 if rng.random() < 0.05 else old for old in tables]
        line = _wild_line(rng) if rng.random() < 0.2 else None
        yield detailed(event(Type.MISS, process, time, *fields), tables, line, rng.random() < 0.1)


def wild_nested_stream(rng, count):
    """wild_stream() in two dimensions, where each part of a half changes by itself."""

    def number():
        return _any_number(rng)

    def any_path():
        shift = rng.choice([0, 12, 12, 21, 30])
        tables = [number() & ~4095 if shift else 0 for _ in range(LEVELS)]
        return Path(shift, number(), tuple(tables))

    makers = [number, lambda: rng.choice([12, 21, 30]), *[lambda: (number(), number())] * 2]
    makers += [any_path] * (1 + LEVELS)
    parts = [make() for make in makers]
    for e in wild_stream(rng, count):
        if e.type == Type.MISS:
            parts = [
                make() if rng.random() < 0.03 else old
                for make, old in zip(makers, parts, strict=True)
            ]
            yield nested(e, (e.fields[1] + parts[0]) & MASK, *parts[1:5], parts[5:])
        elif e.type == Type.WINDOW:
            yield window(
                e.process, rng.randrange(2 * WINDOWS), *e.fields[:2], e.fields[2:4], e.time
            )
        else:
            yield e


def _wild_line(rng):
    return [
        rng.choice([ABSENT, FAR, 127, rng.randint(-8, 8), rng.randrange(-128, 128)])
        for _ in range(8)
    ]


def _wild_other(rng, process, time):
    type = rng.choice(list(Type)[1:])
    span = (_any_number(rng), _any_number(rng))
    if type == Type.INVALIDATION:
        return event(type, process, time, *span, rng.randrange(256), rng.randrange(2))
    if type == Type.REGION:
        change, kind = rng.randrange(3), rng.randrange(4)
        if kind != NAMED or change == GONE:
            return event(type, process, time, *span, change, kind)
        name = rng.randbytes(rng.choice([0, 1, 40, 1023])).replace(b"\0", b"/")
        return event(type, process, time, *span, change, kind, _any_number(rng), name=name)
    if type == Type.WINDOW:
        bases = (_any_number(rng), _any_number(rng))
        return window(process, rng.randrange(WINDOWS), *span, bases, time)
    if type == Type.MARK:
        return event(type, process, time, rng.randrange(8), _any_number(rng, 48))
    if type == Type.PROCESS_END:
        return event(type, process, time)
    value = rng.randrange(3) if type == Type.CONTROL else _any_number(rng, 32)
    return event(type, process, time, value)
