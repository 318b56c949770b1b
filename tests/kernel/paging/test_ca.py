"""Where CA paging puts a VMA: the very frames that its rules name, read from pagemap."""

from array import array

import pytest

from kernel import memory
from kernel.guest import assert_counters_add_up
from kernel.memory import MAP_NORESERVE, MIB_PAGES, free_runs, setting, thp
from kernel.paging.arena import frame, places

pytestmark = pytest.mark.xdist_group("arena")

SCATTERED = "map 0 16M", "scatter 0 16M", "look 0 16M"


@pytest.fixture
def huge(arena):
    with thp(arena, "always"):
        yield arena


def placed(arena, *steps):
    return places(arena.look("ca", *steps).runs)


def test_scattered_touches_fill_one_run_at_the_top(arena):
    found = arena.look("ca", *SCATTERED)
    assert places(found.runs) == [(240, 16)]
    assert (found.stats["ca.placements"], found.stats["ca.hits"]) == (1, 16 * MIB_PAGES)


def test_the_default_policy_gives_the_same_touches_no_contiguity(arena):
    """A fresh node hands out its frames in order, and no two touches in a row are neighbours."""
    assert len(arena.look("default", *SCATTERED).runs) == 16 * MIB_PAGES


@pytest.mark.parametrize(
    ("mode", "size", "stride", "sweeps", "tlb"),
    [
        ("never", "32M", "4K", 2, "broadwell"),
        ("always", "128M", "2M", 100, "broadwell:scale=0.0156"),
    ],
)
def test_the_models_take_the_walks_of_a_placed_vma_and_of_no_other(
    arena, mode, size, stride, sweeps, tlb
):
    def shares(paging):
        arena.reset()
        steps = arena.entry, f"paging {paging}", f"map 0 {size}", f"scatter 0 {size} {stride}"
        sweep = [f"read 0 {size} {stride}"] * sweeps
        counters = arena.phase("memory", *steps, "stop", *sweep, tlb=tlb, snapshot=False).counters
        assert_counters_add_up(counters)
        walks = counters["tlb.walks_2m" if mode == "always" else "tlb.walks_4k"]
        assert walks > 6000
        return [counters[key] / walks for key in ("spot.correct", "range.hits", "segment.hits")]

    with thp(arena, mode):
        assert min(shares("ca")) >= 0.99 and max(shares("default")) < 0.2


def pieces(*starts):
    """Each merges with the VMA beside it, as malloc()'s do."""
    return [step for at in starts for step in (f"map {at}M 16M", f"touch {at}M 16M 2M")]


def test_a_vma_that_grows_down_keeps_its_offset(huge):
    found = huge.look("ca", *pieces(48, 32, 16, 0), "look 0 64M")
    assert places(found.runs) == [(192, 64)]
    assert (found.stats["ca.placements"], found.stats["ca.extensions"]) == (1, 2)


def test_a_vma_that_grows_up_from_the_top_is_placed_again_with_room(huge):
    """The room is a sixteenth of the node."""
    assert placed(huge, *pieces(0, 16, 32, 48), "look 0 64M") == [(240, 16), (208, 32), (176, 16)]


def test_a_vma_that_grows_up_into_free_frames_keeps_its_offset(huge):
    # Only the top of it is touched, as a freed page may stay on a per-CPU list.
    above = "map 1G 64M", "touch 1086M 4K"
    steps = *above, *pieces(0), "unmap 1G 64M", *pieces(16), "look 0 32M"
    assert placed(huge, *steps) == [(176, 32)]


def test_small_vmas_keep_away_from_the_long_runs(arena):
    steps = "map 0 4M", "scatter 0 4M", "map 1G 124K", "touch 1G 124K", "look 0 4M"
    found = arena.look("ca", *steps)
    assert places(found.runs) == [(0, 4)]
    assert found.stats["ca.skipped.small_vma"] == 31


def test_two_vmas_that_fault_in_turns_keep_off_each_others_frames(huge):
    turns = [f"touch {start + at}M 4K" for at in range(0, 32, 2) for start in (0, 64)]
    assert placed(huge, "map 0 32M", "map 64M 32M", *turns, "look 0 96M") == [(224, 32), (192, 32)]


def test_a_vma_keeps_its_offset_when_it_moves(huge):
    steps = "map 1G 32M", "touch 1G 32M 4M", "move 1G 32M 0", "touch 2M 30M 4M", "look 0 32M"
    assert placed(huge, *steps) == [(224, 32)]


def test_next_fit_passes_over_a_run_that_is_too_short(huge):
    huge.reset(huge=[230])
    assert placed(huge, "map 0 32M", "scatter 0 32M 2M", "look 0 32M") == [(196, 32)]


def test_a_vma_longer_than_any_free_run_takes_the_longest_and_then_the_next(huge):
    """The first run is barely touched when the rest is placed, and still looks the best."""
    huge.reset(huge=[100])
    steps = f"map 0 1G {MAP_NORESERVE}", "touch 0 4K", "touch 152M 4K"
    steps += "touch 2M 150M 2M", "touch 154M 38M 2M", "look 0 192M"
    assert placed(huge, *steps) == [(104, 152), (0, 40)]


def test_a_vma_outlasts_its_64_offsets(huge):
    huge.reset(640, huge=range(0, 640, 8))
    found = huge.look("ca", "map 0 280M", "touch 0 280M 2M", "look 0 280M")
    assert (found.stats["ca.placements"], found.stats["ca.forgotten"]) == (70, 6)
    assert places(found.runs) == [(636 - 8 * n, 4) for n in range(70)]


def blocked(huge, mib):
    """A VMA of 64 MiB, of whose targets so many are in use from 16 MiB on."""
    steps = ["map 0 64M", "map 1G 64M", f"touch 16M {mib}M 2M", "paging default"]
    # The ordinary allocator takes the huge page that has just been freed.
    for at in range(16, 16 + mib, 2):
        steps += [f"advise {at}M 2M {memory.MADV_DONTNEED}", f"touch {1024 + at}M 4K"]
    steps += ["paging ca", "touch 0 64M 2M", "look 1G 64M", "look 0 64M"]
    foreign, found = huge.looks("ca", *steps)
    assert places(foreign.runs) == [(208, mib)]
    return places(found.runs), found.stats["ca.spills_huge"], found.stats["ca.replacements"]


def test_a_foreign_block_costs_only_its_own_pages(huge):
    assert blocked(huge, 4) == ([(192, 16), (0, 4), (212, 44)], 2, 0)


def test_the_published_rule_places_again_at_the_first_failure(huge):
    with setting(huge, "/proc/sys/vm/ca_failures_to_replace", 1):
        assert blocked(huge, 4) == ([(192, 16), (128, 48)], 0, 1)


def test_the_eighth_failure_in_a_row_places_the_rest_again(huge):
    assert blocked(huge, 32) == ([(192, 16), (0, 14), (140, 34)], 7, 1)


@pytest.mark.parametrize("request_", ["bind", "prefer"])
def test_an_offset_does_not_outvote_the_memory_policy(huge, request_):
    huge.reset(second_node=True)
    steps = "map 0 64M", f"{request_} 0 64M 2", "touch 0 32M 2M"
    steps += f"{request_} 0 64M 1", "touch 32M 32M 2M", "look 0 64M"
    found = huge.look("ca", *steps)
    assert places(found.runs) == [(832, 32), (0, 14), (220, 18)]
    assert found.stats["ca.failed.forbidden"] == 8


def test_the_policy_is_inherited_over_fork_and_exec(arena):
    child = " ".join(f"'{step}'" for step in (arena.entry, *SCATTERED))
    assert places(memory.look(arena, "ca", f"sh memory {child}; true").runs) == [(240, 16)]


def test_the_system_has_a_default_policy_which_a_process_may_overrule(arena):
    def is_placed(paging):
        return places(arena.look(paging, *SCATTERED).runs) == [(240, 16)]

    sysctl = "/proc/sys/vm/paging_policy"
    assert arena.sh(f"cat {sysctl}") == "default\n" and not is_placed("system")
    with setting(arena, sysctl, "ca"):
        arena.reset()
        assert arena.sh(f"! echo eagre >{sysctl}; cat {sysctl}") == "ca\n"
        assert is_placed("system") and not is_placed("default")


def test_the_map_has_just_the_blocks_that_kpageflags_calls_free(arena):
    arena.reset(128, huge=[30, 100, 104])
    assert arena.free_runs() == [(0, 28), (32, 68), (108, 20)]

    part = "bs=8K", f"skip={frame(0) // 1024}", "count=32"
    flags = array("Q", arena.vm.run(["dd", "if=/proc/kpageflags", *part]).stdout)
    in_use = {page // 512 * 2 for page, word in enumerate(flags) if not word & 1 << 10}
    assert (len(flags), in_use) == (128 * MIB_PAGES, {30, 100, 104})


def test_only_an_administrator_sees_physical_addresses(arena):
    assert all(start for start, _ in free_runs(arena))
    hidden = free_runs(arena, "setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin")
    assert hidden and not any(start for start, _ in hidden)
