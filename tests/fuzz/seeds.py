"""The inputs from which fuzzing starts, and the words that it may splice into them.

The seeds of specs and traces come from the emulator's sources and the stored traces, so a new
model, preset, key or format version is fuzzed with no change here.
"""

import random
import re
import struct
from collections.abc import Iterator
from itertools import islice

from tlbtrap.build.files import PROJECT
from tools.replay import reader
from tools.replay.events import Type
from tools.replay.tools import DATA, kept_traces

EDGES = ("0", "1", "2", "3", "64x4", "1x1", "0.001", "1024", "65536", "4294967296", str(2**64 - 1))
TAG_PROCESS, TAG_PROCESS_END = 0x80, 0x88
# Events that come late in the stored traces, or never. Process 1 starts; a thread starts and ends;
# the counting stops and starts; 4 s later the process ends, and the ended processes are reset.
RARE_EVENTS = bytes.fromhex("8005 8701 8905 8a05 8603 8601 81 000000000002000000 88 8003 8605")
# Twice over: a window closes, a gap has a tick and both alarms, and the next burst is counted.
BURSTS = 2 * bytes.fromhex("8e0911 8e0301 8e0179 8e0d01 8e0f11 8e0501 8e0711")
# Options of specs.c, and of traces.c.
SEES_HITS, NESTED, REDRAW = 0x04, 0x08, 0x20
OTHER_TLB, EVERY_MODEL, INTERVALS, LISTS, AS_STORED = 0x03, 0x0C, 0x10, 0x20, 0xC0


def _strings_in(*patterns: str) -> list[str]:
    """The short string literals of some C files that could be part of an input."""
    texts = (path.read_text() for pattern in patterns for path in PROJECT.glob(pattern))
    return sorted({word for text in texts for word in re.findall(r'"([\w+\-=:. ]{1,24})"', text)})


def spec_words() -> list[str]:
    words = [word for word in _strings_in("emulator/**/*.c") if not re.search("[ .]", word)]
    return [*words, *(f",{word}=" for word in words), *(f"={edge}" for edge in EDGES), " all"]


def specs() -> Iterator[bytes]:
    rng = random.Random(1)

    def seed(options: int, tlb: str, models: str) -> bytes:
        # With REDRAW, the two zeros leave the TLB and one model as they are.
        return bytes([options]) + f"{tlb}\0{models}\0\0\0".encode() + rng.randbytes(200)

    for options in range(3):
        yield seed(options, "", "")
    yield seed(NESTED, "minimal:l2=8x2", "all")
    yield seed(SEES_HITS, "broadwell:l1_policy=lru,scale=0.01", "none")
    for preset in re.findall(r'^\t\t"([a-z0-9]+)",$', _emulator_text(), re.MULTILINE):
        yield seed(REDRAW, f"{preset}:l1_4k=4x2,seed=2", "range")
    for path in sorted(PROJECT.glob("emulator/models/*.c")):
        yield seed(NESTED | REDRAW, "broadwell:scale=0.01", f"{path.stem}:name=a")
    yield seed(REDRAW, "minimal:l2=2", "walker:l1_fills=2,l2_fills=1,l3_fills=0.5,scale=0.01")
    # As many as there may be, of the model whose description is the longest.
    yield seed(0, "", " ".join(f"asap:name=a{n},scale=0.01" for n in range(16)))
    # Small tables fill up within an input's few events.
    yield seed(0, "minimal:l2=2", "range:entries=2,min_pages=1,table=4 segment:regions=2")
    # The stored traces have every key spelt out.
    for path in sorted(DATA.glob("*.trace"))[-1:]:
        config = reader.split(path.read_bytes()).config.decode()
        for model in re.findall(r"^model (.*)$", config, re.MULTILINE):
            yield seed(NESTED, re.findall(r"^tlb (.*)$", config, re.MULTILINE)[0], model)


def _emulator_text() -> str:
    return "".join(path.read_text() for path in sorted(PROJECT.glob("emulator/tlb/*.c")))


def _beginning(trace: bytes, count: int) -> reader.Parts:
    """A whole trace with the first events of another, after which each process ends."""
    stream, started, alive = reader.Stream(trace), [], {}
    for event in islice(stream, count):
        if event.type == Type.PROCESS_START:
            started.append(event.process)
            alive[event.process] = True
        elif event.type == Type.PROCESS_END:
            del alive[event.process]
    parts = reader.split(trace)
    events, current = parts.events[: len(parts.events) - len(stream.read())], stream.process
    for process in alive:
        step = process - current
        events += struct.pack("<BxQB", TAG_PROCESS, 2 * abs(step) - (step < 0), TAG_PROCESS_END)
        current = process
    listed = "".join(f"[process {process} 0 a]\ntraps 3\ntlb.walks 9\n" for process in started)
    return reader.Parts(parts.config, events, b"traps 7\ntlb.walks 9\n", listed.encode())


def trace_words() -> list[str]:
    lines = ("engine fast\n", "engine hardware\n", "dimensions 2\n", "\nmodel ", "tlb minimal\n")
    return [*lines, *_strings_in("userspace-tools/tools/tlbtrap-replay/*.c"), *spec_words()]


def traces() -> Iterator[bytes]:
    for trace in kept_traces():
        yield from _seeds_from(trace)


def _with_a_burst(events: bytes) -> bytes:
    """Of one process, whose end is the last 11 bytes."""
    return events[:-11] + BURSTS + events[-11:]


def _seeds_from(trace: bytes) -> Iterator[bytes]:
    version, short = reader.version_of(trace), _beginning(trace, 100)
    # Sampling goes before the models, which the seeds vary, and gets a warm-up that suits any.
    sampling = rb"(?ms)^(model .*)^(sample [^\n]*warm_up=)\d+\n"
    short = short._replace(config=re.sub(sampling, rb"\g<2>200000\n\1", short.config))
    head, *models = re.split(rb"(?m)^(?=model )", short.config)

    def seed(options: int, parts: reader.Parts) -> bytes:
        texts = (parts.config, parts.totals, parts.processes, parts.events)
        return bytes([options, version]) + b"\0".join(texts)

    # A sampled trace gives no lists of walks, and suits no other L1.
    is_sampled = b"\nsample " in head
    details = INTERVALS | (0 if is_sampled else LISTS)
    yield seed(0, _beginning(trace, 400))
    yield seed(details | (EVERY_MODEL if version > 1 else 0), short)
    if is_sampled:
        yield seed(details, short._replace(events=_with_a_burst(short.events)))
    else:
        # A trace with the minimal TLB may be replayed with another.
        minimal = re.sub(rb"(?m)^tlb .*", b"tlb minimal", head) + models[0]
        yield seed(OTHER_TLB, short._replace(config=minimal))
    yield seed(details, reader.Parts(head + models[0], RARE_EVENTS, b"", b"[process 1 0 a]\n"))
    # With one model at a time, a run is several times as quick.
    yield from (seed(0, short._replace(config=head + model)) for model in models)
    yield bytes([AS_STORED, 0]) + reader.join(short._replace(config=head + models[0]), version)


def lackey_words() -> list[str]:
    return [
        *_strings_in("userspace-tools/tools/tlbtrap-replay/lackey_lines.c"),
        "==1== ",
        "ffffffffffffffff",
    ]


def lackey() -> Iterator[bytes]:
    accesses = b"I  00401000,3\n L 00600ff8,8\n S 00601ffc,8\n M 1ffefffd28,4\n"
    banner = b"==71== Lackey, an example Valgrind tool\n==71== Command: ./a b\n"
    whole = banner + accesses + b"==71== Exit code: 0\n"
    logs = (
        whole,
        whole.replace(b"\n", b"\r\n").replace(b"==71==", b"==00:00:00:01.250 71=="),
        whole.replace(b" S", b"--72-- WARNING\nSB 00401000\nthe program's output S"),
        b"\xef\xbb\xbf" + accesses[:-1],
    )
    for options in (0x00, 0x16, 0x0B):
        yield from (bytes([options, 0]) + log for log in logs)
    for room in (100, 101):
        yield bytes([0xE0, room]) + whole


def mutated(seeds: list[bytes], words: list[str], count: int) -> Iterator[bytes]:
    """The same inputs at each call, for a quick run with no fuzzer."""
    rng = random.Random(1)
    for _ in range(count):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            piece = rng.choice((rng.randbytes(1), rng.choice(words).encode(), rng.randbytes(1)))
            data[at : at + rng.choice((0, 1, 1, len(piece), 8))] = piece
        yield bytes(data)
