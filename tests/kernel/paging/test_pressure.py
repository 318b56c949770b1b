"""No policy costs a program its memory: on the debug kernel, with no swap."""

import random

import pytest

from kernel.memory import MADV_PAGEOUT, MAP_NORESERVE, MIB_PAGES, thp
from kernel.paging.arena import NODE_START, places
from kernel.paging.conftest import cgroup
from tlbtrap.policies import PAGING_POLICIES

pytestmark = pytest.mark.xdist_group("debug arena")

POPULATING = "eager", "eager-unaligned", "segment"
WITH_PASSES = "ranger", "promote", "reserve", "ca+reserve"
# Filling a node is slow, so `make test` does it for one of each way to keep memory idle.
FILLING_MEMORY = [
    paging if paging in ("ca+reserve", "eager") else pytest.param(paging, marks=pytest.mark.long)
    for paging in PAGING_POLICIES
]


@pytest.fixture
def arena(debug_arena):
    debug_arena.reset(128, second_node=True)
    return debug_arena


def test_ca_goes_on_in_the_next_node_when_its_own_is_full(arena):
    with thp(arena, "always"):
        found = places(arena.look("ca", "map 0 160M", "touch 0 160M 2M", "look 0 160M").runs)
    (first, in_first), spilled, (last, in_last) = found
    # The watermark refuses the last targets of node 1. The rest of the VMA is then placed anew.
    assert first == 0 and 120 <= in_first < 128
    assert spilled == (NODE_START[2], 128 - in_first)
    assert last > sum(spilled) and in_last == 160 - 128


@pytest.mark.parametrize("paging", FILLING_MEMORY)
def test_memory_that_is_never_used_makes_way(debug_arena, paging):
    """Untouched and sparse mappings, and then one that needs nearly all of the node."""
    debug_arena.reset(128)
    # Reservations for all of the node would wake kswapd before the first look.
    steps = "map 0 32M", "map 32M 32M", f"map 1G 96M {MAP_NORESERVE}", "touch 1G 96M 2M"
    steps += "look 0 64M", f"map 2G 112M {MAP_NORESERVE}", "touch 2G 112M"
    steps += "verify 1G 96M 2M", "verify 2G 112M", "look 0 64M"
    with thp(debug_arena, "never"):
        early, late = debug_arena.looks(paging, *steps)

    if "reserve" in paging:
        assert early.stats["held.pages"] > 64 * MIB_PAGES and late.stats["held.broken.pressure"]
    if paging in POPULATING:
        assert early.pages == 64 * MIB_PAGES and late.pages < 16 * MIB_PAGES
    # Only a node that has every frame back can go offline.
    debug_arena.reset(128)
    assert debug_arena.counters("/proc/paging_stats")["held.pages"] == 0


@pytest.mark.parametrize("paging", PAGING_POLICIES)
@pytest.mark.parametrize("mode", ["never", "always"])
def test_a_cgroups_limit(arena, paging, mode):
    """The cgroup is new, and no pass runs unasked, so all that is charged to it is the test's."""
    steps = "map 0 36M", "look 0 36M", "map 1G 36M", "look 1G 36M", "touch 1G 36M"
    steps += ("scan",) * (paging in WITH_PASSES)
    with thp(arena, mode), cgroup(arena, "48M") as group:
        first, second = arena.looks(
            paging, f"write {group}/cgroup.procs 0", *steps, "verify 1G 36M"
        )
    assert (first.pages, second.pages) == (36 * MIB_PAGES * (paging in POPULATING), 0)


@pytest.mark.parametrize("paging", PAGING_POLICIES)
def test_pages_are_zeroed_and_on_their_bound_node(arena, paging):
    # What the first round leaves in its frames must not show in the third.
    steps = []
    for node in (2, 1, 2):
        steps += ["map 0 32M", f"bind 0 32M {node}", "scatter 0 32M 128K", "touch 4K 32M 128K"]
        steps += [f"check-node 0 32M {node}", "verify 0 32M 128K", "look 0 32M"]
    with thp(arena, "never"):
        assert [seen.pages for seen in arena.looks(paging, *steps)] == [512] * 3


def test_what_a_device_wrote_to_an_eager_page_is_kept(arena):
    data = random.Random(1).randbytes(1 << 20)
    (arena.programs / "data").write_bytes(data)
    steps = arena.entry, "paging eager", "map 0 2M", "receive 0 1M 9", f"advise 0 2M {MADV_PAGEOUT}"
    script = 'exec 9<"$1"; shift; memory "$@"'
    output = arena.sh(script, arena.programs / "data", *steps, "look 1M 1M", "sum 0 1M")
    assert "runs\n" in output and f"sum {sum(data)}\n" in output


def test_a_cgroup_cannot_hold_more_than_it_could_use(arena):
    with cgroup(arena, "48M") as group:
        steps = f"write {group}/cgroup.procs 0", "map 0 96M", "touch 0 96M 2M", "look 0 0"
        assert 44 * MIB_PAGES < arena.look("reserve", *steps).stats["held.pages"] <= 48 * MIB_PAGES
