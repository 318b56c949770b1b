"""Clean page cache is room, on a full node and in a full cgroup."""

from contextlib import nullcontext

import pytest

from kernel.memory import MADV_POPULATE_READ, MIB_PAGES, thp
from kernel.paging.arena import CGROUPS
from kernel.paging.conftest import cgroup

pytestmark = pytest.mark.xdist_group("arena")

# Of the node's 128 MiB, or of the cgroup's 64.
CACHE_MIB = {"node": 120, "cgroup": 56}


def looks_beside_cache(arena, paging, full, *steps, unmap=True, first=()):
    """The file stays open, or its cache would go with its inode."""
    size = f"{CACHE_MIB[full]}M"
    path = arena.programs / "hole"
    with path.open("wb") as hole:
        hole.truncate(CACHE_MIB[full] << 20)
    arena.reset(128)
    with cgroup(arena, "64M") if full == "cgroup" else nullcontext() as group:
        fill = [f"write {group}/cgroup.procs 0"] if group else list(first)
        fill += [
            "paging default",
            f"map-file 1G {size} 9",
            f"advise 1G {size} {MADV_POPULATE_READ}",
        ]
        fill += [f"unmap 1G {size}"] * unmap
        return arena.looks(paging, *fill, f"paging {paging}", *steps, prefix=f"exec 9<'{path}';")


@pytest.mark.parametrize("full", CACHE_MIB)
@pytest.mark.parametrize("paging", ["eager", pytest.param("segment", marks=pytest.mark.long)])
def test_memory_is_filled_from_one_run(arena, paging, full):
    with thp(arena, "always"):
        [found] = looks_beside_cache(arena, paging, full, "map 0 32M", "look 0 32M")
    assert [run.pages for run in found.runs] == [32 * MIB_PAGES]
    assert found.stats["cache.dropped_pages"] >= 24 * MIB_PAGES
    assert found.stats["policy.placed_pages"] == 32 * MIB_PAGES


@pytest.mark.parametrize(("size", "used_mib", "made_mib"), [("32M", 32, 32), ("512M", 16, 8)])
def test_ca_paging_drops_what_its_placements_need(arena, size, used_mib, made_mib):
    """A mapping that exceeds the node gets a sixteenth of it. Both get a margin of 16 MiB."""
    steps = f"map 0 {size}", f"touch 0 {used_mib}M", f"look 0 {used_mib}M"
    with thp(arena, "never"):
        [found] = looks_beside_cache(arena, "ca", "node", *steps)
    assert [run.pages for run in found.runs] == [used_mib * MIB_PAGES]
    assert found.stats["policy.placed_pages"] == used_mib * MIB_PAGES
    assert 0 < found.stats["cache.dropped_pages"] <= (made_mib + 16) * MIB_PAGES


@pytest.mark.parametrize("full", CACHE_MIB)
def test_reservations_are_made(arena, full):
    steps = "map 0 32M", "touch 0 32M 2M", "look 0 0"
    with thp(arena, "never"):
        [found] = looks_beside_cache(arena, "reserve", full, *steps)
    assert (found.stats["reserve.made"], found.stats["reserve.failed"]) == (16, 0)


def test_a_file_that_is_mapped_is_no_room_and_the_fallback_is_counted(arena):
    steps = "map 0 32M", "touch 0 1M", "look 0 32M"
    with thp(arena, "never"):
        [found] = looks_beside_cache(arena, "eager", "cgroup", *steps, unmap=False)
    assert found.pages == found.stats["policy.fallback_pages"] == MIB_PAGES
    assert found.stats["policy.placed_pages"] == found.stats["cache.dropped_pages"] == 0


@pytest.mark.parametrize(("owner", "filled_mib"), [("own", 32), ("other", 0)])
def test_a_cgroups_protection_holds_against_others_only(arena, owner, filled_mib):
    with thp(arena, "always"), cgroup(arena) as group:
        arena.sh(f"echo 1G >{group}/memory.low")
        steps = [f"write {CGROUPS}/cgroup.procs 0"] * (owner == "other")
        steps += "map 0 32M", "look 0 32M"
        first = [f"write {group}/cgroup.procs 0"]
        [found] = looks_beside_cache(arena, "eager", "node", *steps, first=first)
    assert found.pages == filled_mib * MIB_PAGES
