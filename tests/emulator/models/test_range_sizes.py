"""Range TLBs of every size at once."""

import random

import pytest

from ..driver import Control, invlpg, walk_in
from ..streams import feed, many_ranges_stream, remapping_stream

SIZES = range(1, 129)
A, B, C = walk_in(0, 8), walk_in(8, 16), walk_in(16, 24)


def misses(emu) -> list[int]:
    counters = emu.read()
    return [counters[f"range_sizes.misses_{size}"] for size in SIZES]


@pytest.mark.parametrize("ranges", [1, 5, 128, 129])
def test_a_cycle_of_ranges_fits_from_its_length_on(emu, ranges):
    emu.create(models="range_sizes")
    feed([walk_in(8 * i, 8 * i + 8) for i in range(ranges)] * 2, emu)
    assert misses(emu) == [ranges if size >= ranges else 2 * ranges for size in SIZES]
    assert emu.read()["range_sizes.hits_128"] == (ranges if ranges <= 128 else 0)


def test_an_invalidation_does_not_bring_back_what_a_small_one_evicted(emu):
    emu.create(models="range_sizes")
    feed([A, B, C, invlpg(16), A], emu)
    assert misses(emu)[:3] == [4, 4, 3]


def test_a_small_one_refills_a_grown_range_while_a_large_one_keeps_its_old_bounds(emu):
    emu.create(models="range_sizes")
    feed([C, A, walk_in(16, 32, 16)], emu)
    assert misses(emu)[:2] == [3, 2]
    emu.walk(walk_in(16, 32, 30))
    assert misses(emu)[:2] == [3, 3]


def controlled(stream, seed: int):
    rng = random.Random(seed)
    for step, record in enumerate(stream):
        yield record
        if step == 200:
            yield Control.RESET
        elif rng.random() < 0.02:
            yield rng.choice([Control.START, Control.START, Control.STOP])


@pytest.mark.parametrize(
    ("stream", "min_pages"),
    [
        pytest.param(lambda seed: remapping_stream(seed, 600), 1, id="remapping"),
        pytest.param(lambda seed: many_ranges_stream(seed, 12, 600), 8, id="12 ranges"),
        pytest.param(lambda seed: many_ranges_stream(seed, 300, 1200), 8, id="300 ranges"),
        pytest.param(
            lambda seed: controlled(many_ranges_stream(seed, 60, 600), seed), 9, id="stop"
        ),
    ],
)
def test_each_size_misses_exactly_as_a_range_tlb_of_that_size(emu, stream, min_pages):
    """An emulator has room for 15 sizes beside it, so each batch gets a stream of its own."""
    for seed in range(9):
        sizes = SIZES[seed::9]
        singles = [f"range:name=r{size},entries={size},min_pages={min_pages}" for size in sizes]
        emu.create(models=" ".join([f"range_sizes:min_pages={min_pages}", *singles]))
        for record in stream(seed):
            if isinstance(record, Control):
                emu.control(record)
            else:
                feed([record], emu)
        counters = emu.read()
        assert misses(emu)[seed::9] == [counters[f"r{size}.misses"] for size in sizes]
        if 128 in sizes:
            assert counters["range_sizes.hits_128"] == counters["r128.hits"]
