"""Events go through the encoder, a ring and the recorder, and come back as they were."""

import random
from functools import reduce
from operator import or_

import pytest

from . import format_v1
from .events import NAMED, NEW, Type, event, life, miss, wild_stream


def printed(tools, trace):
    done = tools.run("codec", "print", input=trace)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().splitlines(keepends=True)


@pytest.mark.parametrize("seed", range(3))
def test_every_field_of_every_event_comes_back(tools, seed):
    events = list(wild_stream(random.Random(seed), 4000))
    trace = tools.record(events)
    assert printed(tools, trace) == [e.line() for e in events]

    parts = format_v1.split(trace)
    stream = format_v1.Stream(parts.events)
    assert list(stream) == events
    assert format_v1.join(parts) == trace
    assert {tag & 3 for tag in stream.miss_tags} == {0, 1, 2, 3}
    assert reduce(or_, stream.miss_tags) == 0x7F


def named(length, letter=b"n"):
    return event(Type.REGION, 0, 0, 0, 4096, NEW, NAMED, name=letter * length)


@pytest.mark.parametrize("beyond", [-1, 0, 1, 700, 1 << 20])
def test_events_cross_chunks_at_any_point(tools, beyond):
    # Such a region takes 8 bytes besides its name.
    whole, rest = divmod(format_v1.CHUNK + beyond - 512, 1024)
    events = [named(1016, bytes([1 + n % 255])) for n in range(whole)]
    events += [named((rest + 512) // 2 - 8), named((rest + 513) // 2 - 8)]
    trace = tools.record(events)
    assert len(format_v1.split(trace).events) == format_v1.CHUNK + beyond
    assert printed(tools, trace) == [e.line() for e in events]


def test_a_name_that_is_too_long_is_cut(tools):
    assert printed(tools, tools.record([named(1500)])) == [named(1023).line()]


def in_one_range(page, pc=0x401000):
    start, end = 1 << 40, (1 << 40) + (1 << 30)
    va = start + (page << 12)
    return event(Type.MISS, 1, 0, pc, va, va - start, start, end, 1, 12, 0, 1)


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda n, rng: in_one_range(n), 1),
        (lambda n, rng: in_one_range(n * (1 + n % 3), pc=0x401000 + n % 3 * 7), 1),
        (lambda n, rng: in_one_range(rng.getrandbits(18)), 6),
        (lambda n, rng: miss(1, rng.getrandbits(18), frame=rng.getrandbits(20)), 9),
    ],
    ids=["sweep", "three-sweeps", "random-contiguous", "random-scattered"],
)
def test_bytes_per_miss(tools, make, most):
    rng = random.Random(1)
    trace = tools.record([make(n, rng) for n in range(3000)])
    assert len(format_v1.split(trace).events) <= most * 3000 + 100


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
