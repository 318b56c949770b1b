"""CA paging under each kind of fault."""

import pytest

from kernel.memory import MADV_HUGEPAGE, MIB_PAGES, THP_FOLDER, setting, thp
from kernel.paging.arena import KHUGEPAGED, places
from tlbtrap import host

pytestmark = pytest.mark.xdist_group("arena")

SET_CPUS = "for cpu in /sys/devices/system/cpu/cpu[2-7]; do echo $1 >$cpu/online; done"


@pytest.fixture
def eight_cpus(arena):
    """A host with fewer cores stops each of these at any instruction."""
    arena.sh(SET_CPUS, 1)
    yield arena
    arena.sh(SET_CPUS, 0)


@pytest.mark.parametrize("least_races", [1000, pytest.param(20_000, marks=pytest.mark.long)])
def test_threads_that_race_for_targets_cost_no_contiguity(eight_cpus, least_races):
    """A loser must wait wherever the winner is stopped, and take no target for its own page."""
    races = 0
    with thp(eight_cpus, "always"):
        for _ in range(least_races // 5):
            eight_cpus.reset()
            found = eight_cpus.look("ca", "map 0 128M", "stampede 0 128M 8", "look 0 128M")
            assert (places(found.runs), found.stats["ca.failed.busy"]) == ([(128, 128)], 0)
            races += found.stats["ca.races"]
            if races >= least_races:
                break
    assert races >= least_races


def test_the_copies_of_a_process_that_has_forked(arena):
    steps = "map 0 16M", "scatter 0 16M", "fork", "rewrite 0 16M 8K", "rewrite 4K 16M 8K"
    found = arena.look("ca", *steps, "verify 0 16M", "look 0 16M")
    assert (places(found.runs), found.stats["ca.copies"]) == ([(224, 16)], 16 * MIB_PAGES)


def test_folios_of_64_kib(arena):
    with setting(arena, f"{THP_FOLDER}/hugepages-64kB/enabled", "always"):
        found = arena.look("ca", "map 0 16M", "scatter 0 16M 64K", "look 0 16M")
    assert (places(found.runs), found.stats["ca.hits"]) == ([(240, 16)], 16 * 16)


def test_khugepaged_leaves_a_huge_page_where_its_pages_were(arena):
    returned = arena.counters("/proc/paging_stats")["collapse.returned"] + 8
    # Any write to this file wakes it for one scan.
    wake = f"write {KHUGEPAGED}/scan_sleep_millisecs 4000000000"
    steps = "map 0 16M", "scatter 0 16M 128K", f"advise 0 16M {MADV_HUGEPAGE}", wake
    steps += f"await collapse.returned {returned}", "verify 0 16M 128K", "look 0 16M"
    with setting(arena, f"{KHUGEPAGED}/pages_to_scan", 1 << 20):
        found = arena.look("ca", *steps)
    assert (places(found.runs), found.huge_mib) == ([(240, 16)], 16)


def test_shared_memory_goes_to_the_lowest_run_that_fits(arena):
    arena.reset(huge=[10])
    found = arena.look("ca", "map-file 0 16M", "scatter 0 16M", "look 0 16M")
    assert (places(found.runs), found.stats["ca.hits_file"]) == ([(12, 16)], 16 * MIB_PAGES)


def test_so_does_a_cached_file(arena):
    forget = "echo 3 >/proc/sys/vm/drop_caches"
    arena.reset(huge=[10])
    try:
        steps = "map-file 0 8M 9", "read 0 8M", "look 0 8M"
        found = arena.look("ca", *steps, prefix=f"{forget}; exec 9<{host.qemu()};")
    finally:
        arena.sh(forget)  # or the file would keep its claim on those blocks
    assert places(found.runs) == [(12, 8)]
