"""The distance prefetcher, alone and against SpecTLB."""

import random
from itertools import accumulate

import pytest

from ..driver import GIANT, HUGE, PAGE, Invalidation, Miss, invlpg, spec_of
from ..streams import feed
from .speculation_references import DistancePrefetcher


def hits(emu, pages, shift=12) -> list[int]:
    """Those of the pages that had been walked ahead."""
    return [page for page in pages if emu.outcome("distance", Miss(page << shift, shift)) == "hits"]


@pytest.mark.parametrize("shift", [12, 21, 30])
@pytest.mark.parametrize("stride", [1, 7, -3])
def test_a_stride_is_learnt_at_the_third_walk_and_hits_from_the_fifth(emu, shift, stride):
    emu.create(models="distance")
    pages = range(100, 100 + 8 * stride, stride)
    assert hits(emu, pages, shift) == list(pages[4:])
    assert emu.group("distance") == {"hits": 4, "misses": 4, "prefetches": 5}


def test_distances_that_alternate_predict_each_other(emu):
    emu.create(models="distance")
    assert hits(emu, [1, 2, 4, 5, 7, 8, 10]) == [7, 8, 10]


@pytest.mark.parametrize(("slots", "hit"), [(1, False), (2, True)])
def test_a_second_slot_keeps_an_older_successor(emu, slots, hit):
    emu.create(models=f"distance:slots={slots}")
    pages = list(accumulate([0, 1, 10, 1, 100, 1, 10]))
    assert (pages[-1] in hits(emu, pages)) == hit


def test_each_page_size_has_its_own_distances(emu):
    emu.create(models="distance")
    feed((Miss(i * shift << shift, shift) for i in range(6) for shift in (12, 21, 30)), emu)
    assert emu.group("distance")["hits"] == 3 * 2


@pytest.mark.parametrize(
    ("inval", "left"),
    [(invlpg(4), []), (Invalidation(everything=True), []), (invlpg(3), [4]), (invlpg(5), [4])],
)
def test_an_invalidation_drops_pages_and_keeps_the_distances(emu, inval, left):
    emu.create(models="distance")
    hits(emu, range(4))
    emu.invalidate(inval)
    assert hits(emu, [4, 5]) == [*left, 5]


def test_it_beats_spectlb_on_a_strided_sweep_over_scattered_frames(emu):
    emu.create(models="distance spectlb")
    rng = random.Random(0)
    feed((Miss(3 * i * PAGE, offset=rng.randrange(1 << 20) * PAGE) for i in range(300)), emu)
    assert (emu.read()["distance.hits"], emu.read()["spectlb.correct"]) == (296, 0)


def test_spectlb_beats_it_on_random_walks_in_a_few_reservations(emu):
    emu.create(models="distance spectlb")
    pages = random.Random(0).sample(range(16 * 512), 300)
    feed((Miss(page * PAGE, offset=GIANT + page // 512 * HUGE) for page in pages), emu)
    assert emu.read()["spectlb.correct"] == 300 - 16
    assert emu.read()["distance.hits"] <= 3


def striding_stream(seed: int, length: int = 1200):
    """A few distances in no fixed order, which also lead off the low end of memory."""
    rng = random.Random(seed)
    pages = {12: 0, 21: 0, 30: 0}
    for _ in range(length):
        shift = rng.choice([12, 12, 12, 21, 30])
        pages[shift] = (pages[shift] + rng.choice([1, 1, 1, 2, -1, -3, 0, 5, -7, 9, 11])) % 60
        va = pages[shift] << shift
        if rng.random() < 0.05:
            stride = rng.choice([shift, shift + 1])
            end = va + (rng.choice([1, 3, 70]) << stride)
            yield Invalidation(va, end, stride, rng.random() < 0.1)
        yield Miss(va + rng.randrange(1 << shift), shift)


@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_the_reference(emu, seed):
    sizes = [(1, 1, 1), (2, 3, 2), (5, 2, 8), (7, 9, 3), (32, 32, 2), (32, 32, 8)]
    references = {f"d{i}": DistancePrefetcher(*size) for i, size in enumerate(sizes)}
    specs = [
        spec_of("distance", name=name, entries=one.entries, buffer=one.buffer, slots=one.slots)
        for name, one in references.items()
    ]
    emu.create(models=" ".join(specs))
    feed(striding_stream(seed), emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
