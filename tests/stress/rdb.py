"""Reads a redis dump that holds only uncompressed strings, with no help from redis."""

import io

HEADER_BYTES = len("REDIS0010")
STRING, AUXILIARY, TABLE_SIZES, DATABASE, END = 0x00, 0xFA, 0xFB, 0xFE, 0xFF
INTEGER_BYTES = {0xC0: 1, 0xC1: 2, 0xC2: 4}


def read_strings(path):
    dump = io.BytesIO(path.read_bytes())
    assert dump.read(HEADER_BYTES).startswith(b"REDIS")
    strings = {}
    while (kind := dump.read(1)[0]) != END:
        if kind in (STRING, AUXILIARY):
            key, value = _string(dump), _string(dump)
            if kind == STRING:
                assert key not in strings
                strings[key] = value
        else:
            for _ in range({DATABASE: 1, TABLE_SIZES: 2}[kind]):
                _length(dump, dump.read(1)[0])
    return strings


def _length(dump, first):
    assert first < 0x80, "only lengths of 6 and 14 bits are known here"
    return first if first < 0x40 else (first - 0x40) << 8 | dump.read(1)[0]


def _string(dump):
    first = dump.read(1)[0]
    if first in INTEGER_BYTES:
        return b"%d" % int.from_bytes(dump.read(INTEGER_BYTES[first]), "little", signed=True)
    return dump.read(_length(dump, first))
