"""The clustered TLB: which pages share an entry, and for how long."""

import random

import pytest

from ..address_space import clusters_stream, miss_among
from ..coalescing_references import ClusteredTlb
from ..driver import PAGE, Invalidation, Refused, invlpg, spec_of
from ..streams import feed


def in_order(pages: int, first_frame=800) -> dict[int, int]:
    return {page: first_frame + page for page in range(pages)}


def misses(emu, frames, pages=None, read_only=()) -> list[int]:
    """Those of the pages, by default all that are mapped, that take a walk."""
    return [
        page
        for page in pages or frames
        if emu.outcome("clustered", miss_among(frames, page, read_only)) == "misses"
    ]


@pytest.mark.parametrize("pages", [2, 4, 8])
def test_an_aligned_run_takes_one_walk_for_each_cluster(emu, pages):
    emu.create(models=f"clustered:pages={pages}")
    assert misses(emu, in_order(16)) == list(range(0, 16, pages))
    walks = 16 // pages
    expected = {"hits": 16 - walks, "misses": walks, "fills": walks, "filled_pages": 16}
    assert emu.group("clustered") == expected


def test_a_run_that_straddles_physical_clusters_takes_two_entries_for_each_virtual_one(emu):
    """Frames 803 to 807 are in one cluster, and 808 to 815 in the next."""
    emu.create(models="clustered")
    assert misses(emu, in_order(16, 803)) == [0, 5, 8, 13]
    assert misses(emu, in_order(16, 803)) == []


def test_it_beats_a_range_tlb_on_frames_that_are_near_but_out_of_order(emu):
    emu.create(models="clustered range:min_pages=1")
    for page in range(8):
        miss = miss_among({page: 807 - page for page in range(8)}, page)
        emu.walk(miss._replace(range_start=miss.va, range_end=miss.va + PAGE))
    assert (emu.read()["clustered.hits"], emu.read()["range.hits"]) == (7, 0)


def test_a_range_tlb_beats_it_on_one_long_range(emu):
    emu.create(models="clustered range")
    frames = in_order(8 * 300)
    for cluster in random.Random(0).sample(range(300), 300):
        emu.walk(miss_among(frames, 8 * cluster)._replace(range_end=len(frames) * PAGE))
    assert (emu.read()["clustered.hits"], emu.read()["range.hits"]) == (0, 299)


@pytest.mark.parametrize(("settings", "again"), [({}, [2]), ({"min_pages": 1}, [])])
def test_a_lone_page_fills_nothing_by_default(emu, settings, again):
    emu.create(models=spec_of("clustered", **settings))
    frames = {0: 800, 1: 807, 2: 808}
    assert misses(emu, frames) == [0, 2]
    assert misses(emu, frames) == again


def test_pages_with_other_permissions_get_their_own_entry(emu):
    emu.create(models="clustered")
    assert misses(emu, in_order(8), [*range(8)] * 2, read_only={2, 3, 6}) == [0, 2]


def test_a_page_that_is_mapped_later_refills_its_cluster_s_entry(emu):
    """A second entry for it would evict that of page 8."""
    emu.create(models="clustered:entries=2")
    frames = {0: 800, 1: 801, 8: 808, 9: 809}
    assert misses(emu, frames, [8, 0]) == [8, 0]
    assert misses(emu, frames | {2: 802}, [2, 0, 2, 8]) == [2]
    assert emu.group("clustered")["filled_pages"] == 2 + 2 + 3


def test_a_hit_keeps_an_entry(emu):
    emu.create(models="clustered:entries=2")
    assert misses(emu, in_order(24), [0, 8, 1, 16, 2, 9]) == [0, 8, 16, 9]


@pytest.mark.parametrize(("clusters", "hits"), [(512, 512), (513, 0)])
def test_it_has_512_entries(emu, clusters, hits):
    emu.create(models="clustered")
    for _ in range(2):
        emu.sweep(miss_among(in_order(8), 0), clusters, step=8 * PAGE)
    assert emu.read()["clustered.hits"] == hits


@pytest.mark.parametrize("shift", [21, 30])
def test_huge_pages_neither_fill_nor_hit(emu, shift):
    emu.create(models="clustered")
    small = miss_among(in_order(8, 0), 0)
    huge = small._replace(shift=shift)
    feed([huge, small, huge], emu)
    assert emu.group("clustered") == {"misses": 3, "fills": 1, "filled_pages": 8}


@pytest.mark.parametrize(
    ("inval", "lost"),
    [
        (invlpg(7), [0, 5]),
        (invlpg(8), [8, 13]),
        (invlpg(24), []),
        (invlpg(0, 24, stride_shift=16), [0, 5, 16, 21]),
        (invlpg(15, 1000), [8, 13, 16, 21]),
        (Invalidation(everything=True), [0, 5, 8, 13, 16, 21]),
    ],
)
def test_an_invlpg_drops_every_entry_of_its_virtual_cluster(emu, inval, lost):
    emu.create(models="clustered")
    frames = in_order(24, 803)
    misses(emu, frames)
    emu.invalidate(inval)
    assert misses(emu, frames) == lost


def test_min_pages_must_fit_in_a_cluster(emu):
    with pytest.raises(Refused, match="min_pages is above pages"):
        emu.create(models="clustered:pages=4,min_pages=5")


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_the_reference(emu, seed):
    sizes = [(1, 8, 1), (5, 8, 2), (3, 8, 5), (9, 8, 8), (512, 8, 2), (7, 4, 3), (12, 2, 2)]
    references = {f"c{i}": ClusteredTlb(*size) for i, size in enumerate(sizes)}
    specs = [
        spec_of("clustered", name=name, entries=c.entries, pages=c.pages, min_pages=c.min_pages)
        for name, c in references.items()
    ]
    emu.create(models=" ".join(specs))
    feed(clusters_stream(seed, length=2500), emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
        assert reference.counters["hits"], name
    assert set(references["c1"].events) == {"refilled", "split", "evicted", "invalidated"}
