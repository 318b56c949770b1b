"""Events go through the encoder, a ring and the recorder, and come back as they were."""

import random

import pytest

from . import reader
from .events import (
    ABSENT,
    NAMED,
    NEW,
    Type,
    detailed,
    event,
    guest_miss,
    life,
    miss,
    wild_nested_stream,
    wild_stream,
)
from .tools import NESTED, PRECISE, read_all_forms

SAMPLED = "sample bursts\n"


@pytest.mark.parametrize("seed", range(3))
def test_every_field_of_every_event_comes_back(tools, seed):
    events = list(wild_stream(random.Random(seed), 4000))
    assert {e.type for e in events} == set(Type)
    assert read_all_forms(tools, tools.record(events, config=PRECISE + SAMPLED)) == events


@pytest.mark.parametrize("seed", range(2))
def test_both_halves_of_a_miss_come_back(tools, seed):
    events = list(wild_nested_stream(random.Random(seed), 3000))
    trace = tools.record(events, config=NESTED + SAMPLED)
    assert read_all_forms(tools, trace) == events
    stream = reader.Stream(trace)
    list(stream)
    assert {0, *(1 << bit for bit in range(8))} <= stream.nested_flags


def test_halves_that_are_as_predicted_take_two_bytes(tools):
    def size(one, count, **options):
        return len(reader.split(tools.record([one] * count, **options)).events)

    flat, both = miss(1, 5), guest_miss(1, 5)
    assert size(flat, 200) - size(flat, 100) == 100
    assert size(both, 200, config=NESTED) - size(both, 100, config=NESTED) == 300


def named(length, letter=b"n"):
    return event(Type.REGION, 0, 0, 0, 4096, NEW, NAMED, name=letter * length)


@pytest.mark.parametrize("beyond", [-1, 0, 1, 700, 1 << 20])
def test_events_cross_chunks_at_any_point(tools, beyond):
    # Such a region takes 8 bytes besides its name.
    whole, rest = divmod(reader.CHUNK + beyond - 512, 1024)
    events = [named(1016, bytes([1 + n % 255])) for n in range(whole)]
    events += [named((rest + 512) // 2 - 8), named((rest + 513) // 2 - 8)]
    trace = tools.record(events)
    assert len(reader.split(trace).events) == reader.CHUNK + beyond
    assert tools.printed(trace) == [e.line() for e in events]


def test_a_name_that_is_too_long_is_cut(tools):
    assert tools.printed(tools.record([named(1500)])) == [named(1023).line()]


def in_one_range(page, pc=0x401000):
    start, end = 1 << 40, (1 << 40) + (1 << 30)
    va = start + (page << 12)
    return event(Type.MISS, 1, 0, pc, va, va - start, start, end, 1, 12, 0, 1)


def in_tables(miss, line=None):
    """Of four levels, in frames that are scattered over 4 GiB."""
    va = miss.fields[1]
    frames = [random.Random(f"{n} {va >> 21 + 9 * n}").randrange(1, 1 << 20) for n in range(4)]
    return detailed(miss, [*(frame << 12 for frame in frames), 0], line)


def scattered(rng):
    return miss(1, rng.getrandbits(18), frame=rng.getrandbits(20))


@pytest.mark.parametrize(
    ("make", "line", "most"),
    [
        (lambda n, rng: in_one_range(n), None, 1.1),
        (lambda n, rng: in_one_range(n * (1 + n % 3), pc=0x401000 + n % 3 * 7), None, 1.1),
        (lambda n, rng: in_one_range(rng.getrandbits(18)), None, 7),
        (lambda n, rng: scattered(rng), None, 10),
        (lambda n, rng: scattered(rng), [ABSENT] * 8, 20),
    ],
    ids=["sweep", "three-sweeps", "random-contiguous", "random-scattered", "random-sparse"],
)
def test_bytes_per_miss(tools, make, line, most):
    rng = random.Random(1)
    trace = tools.record([in_tables(make(n, rng), line) for n in range(3000)])
    assert len(reader.split(trace).events) <= most * 3000


def test_lost_events_leave_a_file_that_is_refused(tools):
    done = tools.try_record(life(1, [miss(1, 5)]), lost=3)
    assert done.returncode == 1
    assert b"3 events found the ring full" in done.stderr
    assert "truncated" in tools.refusal(done.stdout)


def test_a_full_disk_is_reported(tools):
    with open("/dev/full", "wb") as full:
        done = tools.try_record(life(1, []), stdout=full)
    assert done.returncode == 1
    assert b"cannot write the trace: No space left on device" in done.stderr
