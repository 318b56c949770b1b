"""How the movable region grows, or else spills, beside an unmovable one that has room to spare."""

import shlex

import pytest

from kernel.confinement import support
from kernel.confinement.support import BLOCK, GIGABYTE, HIGH, gains, run_round, sh, tuned
from kernel.guest import parse_counters
from kernel.memory import MADV_HUGEPAGE, parse_runs
from tlbtrap.experiments.lab import confinement

FIRST_BOUNDARY = HIGH + GIGABYTE // 2


@pytest.fixture(scope="module")
def machine(boot_machine):
    with boot_machine("1408M", "contiguitas=1G") as booted:
        yield booted


def fill(guest, programs, beyond_mib):
    """A program uses so much more memory than the movable region has.

    Returns what that cost, and how many of its pages lay in the other region. The program runs
    from tmpfs and writes there, because a full region would reclaim a file's pages over and over.
    """
    rest = confinement.state(guest)["movable.pages"] // 256 + beyond_mib - 256
    steps = "map 0 256M", f"advise 0 256M {MADV_HUGEPAGE}", "touch 0 256M 2M"
    steps += f"map 1G {rest}M", f"touch 1G {rest}M", f"look 1G {rest}M"
    sh(guest, f"cp {programs}/memory /run")
    with gains(guest) as gained:
        seen = sh(guest, f"/run/memory {shlex.join(steps)} >/run/seen; cat /run/seen")
    boundary = support.boundary(guest)
    return gained, sum(run.pages for run in parse_runs(seen) if run.first < boundary)


def test_movable_pages_spill_only_when_their_region_is_full(guest, programs):
    def reclaims():
        return parse_counters(sh(guest, "cat /proc/vmstat"))["allocstall_movable"]

    before = reclaims()
    with tuned(guest, resize=0):
        fits, none = fill(guest, programs, -64)
        overflows, inside = fill(guest, programs, 16)
    counted = overflows["movable.spilled_pages"]
    assert fits["movable.spilled_pages"] == none == 0
    assert counted >= inside >= 16 * 256 and not support.kills(guest)
    # A spill that starts afresh reclaims about 30 times.
    assert reclaims() - before < 10 * counted


def test_a_full_movable_region_takes_a_block_before_it_spills(guest, programs):
    gained, _ = fill(guest, programs, 16)
    assert gained["boundary_pfn"] == -BLOCK and gained["movable.stalled_us"]


def shrink(guest, **settings):
    """The plan of one round, and the blocks that it has moved."""
    with tuned(guest, resize=0, **settings):
        events = run_round(guest)
    [plan] = events["plan"]
    assert all(move["to_movable"] and not move["error"] for move in events["block"])
    return plan["factor"], [(move["pfn"] - FIRST_BOUNDARY) // BLOCK for move in events["block"]]


def test_each_shrink_follows_algorithm_1_within_its_limits(guest):
    """With no pressure, F is `c_ms`. The region has eight blocks, less a few pages."""
    # With nothing to spare, the resizer also drops any part of a block that it was carrying over.
    assert shrink(guest, c_ms=1000, headroom_percent=40) == (-1000, [])
    # A tenth is 0.8 of a block, which is carried over.
    assert shrink(guest, c_ms=100, c_us=900) == (-100, [])
    assert shrink(guest, c_ms=100) == (-100, [-1])
    assert shrink(guest, c_ms=1000, max_step_blocks=2) == (-1000, [-2, -3])
    # Memory below 4 GiB cannot be movable.
    assert shrink(guest, c_ms=1000) == (-1000, [-4])
    assert support.boundary(guest) == HIGH


def test_rounds_run_by_themselves(guest):
    with tuned(guest, c_ms=1000, interval_ms=10):
        # The interval that is under way would last a minute.
        with tuned(guest, c_ms=0):
            run_round(guest)
        confinement.wait_until(guest, lambda now: now["boundary_pfn"] < FIRST_BOUNDARY, 120)
    assert support.boundary(guest) < FIRST_BOUNDARY


def test_a_long_lived_page_at_the_boundary_keeps_only_its_own_block(guest, programs):
    # A gain starts the count of tries afresh.
    assert shrink(guest, c_ms=1000, max_step_blocks=1) == (-1000, [-1])
    top = FIRST_BOUNDARY - 2 * BLOCK
    with tuned(guest, resize=0):
        # It fills the movable region, and pins a page that has spilled.
        pinner = sh(guest, f"cp {programs}/pin_frame /run; /run/pin_frame {top} {top + BLOCK}")
    support.forget_stalls(guest)
    try:
        with tuned(guest, resize=0, c_ms=1000, max_step_blocks=1, deadline_ms=100):
            rounds = [run_round(guest)["block"] for _ in range(4)]
    finally:
        sh(guest, f"kill {pinner}")
    moved = [[move["pfn"] for move in moves if not move["error"]] for moves in rounds]
    assert moved == [[], [], [], [top - BLOCK]]
    assert confinement.state(guest)["movable.gained_apart"] == 1
    assert support.boundary(guest) == top - BLOCK and top not in support.movable_blocks(guest)
