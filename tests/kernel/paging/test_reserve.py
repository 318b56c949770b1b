"""Reservations: base pages at their own places in an aligned 2 MiB."""

import pytest

from kernel.memory import MADV_DONTNEED, MIB_PAGES, thp
from kernel.paging.arena import frame, places

pytestmark = pytest.mark.xdist_group("arena")

DROP_SLABS = "write /proc/sys/vm/drop_caches 2"


def test_pages_lie_in_aligned_reservations_and_the_rest_is_held(arena):
    """A fresh node hands out its 2 MiB blocks in order."""
    first_touches = "touch 4K 16M 2M"
    steps = "map 0 16M", first_touches, "scatter 0 16M 32K", "look 0 16M", "unmap 0 16M", "look 0 0"
    with thp(arena, "always"):
        found, after = arena.looks("reserve", *steps)
    frames = [run.first + n for run in found.runs for n in range(run.pages)]
    assert frames == [frame(0) + n for n in range(16 * MIB_PAGES) if n % 8 == 0 or n % 512 == 1]
    assert (found.stats["held.pages"], after.stats["held.pages"]) == (16 * MIB_PAGES - 520, 0)


@pytest.mark.parametrize(("paging", "place"), [("reserve", 0), ("ca+reserve", 240)])
def test_a_full_reservation_is_promoted_where_it_lies(arena, paging, place):
    steps = "map 0 16M", "touch 4K 16380K", "scan", "look 0 16M"
    partial, full = arena.looks(paging, *steps, "touch 0 4K", "scan", "verify 0 16M", "look 0 16M")
    assert (partial.huge_mib, full.huge_mib) == (14, 16)
    assert partial.runs == [(frame(place) + 1, 16 * MIB_PAGES - 1)]
    assert places(full.runs) == [(place, 16)]
    assert full.stats["collapse.returned"] == full.stats["reserve.filled"] == 8


def test_nothing_is_promoted_against_the_systems_wish(arena):
    with thp(arena, "never"):
        found = arena.look("reserve", "map 0 8M", "touch 0 8M", "scan", "look 0 8M")
    assert (found.stats["reserve.filled"], found.huge_mib) == (4, 0)


def test_a_broken_reservation_is_not_made_again(arena):
    steps = "map 0 16M", "touch 0 16M 2M", DROP_SLABS, "touch 4K 16M 2M", "look 0 16M"
    found = arena.look("reserve", *steps)
    assert found.stats["held.broken.pressure"] == found.stats["reserve.made"] == 8
    assert (found.pages, found.stats["held.pages"]) == (16, 0)


def test_discarding_part_of_a_reservation_keeps_it(arena):
    steps = "map 0 8M", "touch 0 8M 2M", f"advise 1M 4M {MADV_DONTNEED}", "look 0 8M"
    assert arena.look("reserve", *steps).stats["held.pages"] == 3 * 511


def test_held_frames_do_not_stop_memory_going_offline(arena):
    offline = "write /sys/devices/system/memory/memory32/online 0"
    steps = "map 0 32M", "touch 0 32M 2M", offline, "verify 0 32M 2M", "look 0 32M"
    found = arena.look("reserve", *steps)
    assert (found.stats["held.broken.isolation"], found.stats["held.pages"]) == (16, 0)
    assert found.pages == 16 and not any(0 <= place < 128 for place, _ in places(found.runs))


def test_reservations_keep_the_targets_that_a_competitor_takes_from_ca_paging(arena):
    def beside_a_competitor(paging):
        arena.reset()
        competitor = "paging default", "map 1G 8M", "touch 1G 8M", f"paging {paging}"
        steps = "map 0 16M", "touch 0 16M 2M", *competitor, "rewrite 0 16M", "look 0 16M"
        return arena.look(paging, *steps)

    with thp(arena, "never"):
        reserved, plain = map(beside_a_competitor, ("ca+reserve", "ca"))
    assert (places(reserved.runs), reserved.stats["ca.failed.busy"]) == ([(240, 16)], 0)
    assert plain.stats["ca.failed.busy"] >= 8 * MIB_PAGES
