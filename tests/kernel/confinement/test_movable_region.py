"""How the movable region grows, or else spills, beside an unmovable one that has room to spare."""

import pytest

from confinement import lab
from kernel.confinement import support
from kernel.confinement.support import BLOCK, GIGABYTE, HIGH, gains, run_round, sh, tuned
from kernel.guest import parse_counters

FIRST_BOUNDARY = HIGH + GIGABYTE // 2


@pytest.fixture(scope="module")
def machine(boot_machine):
    with boot_machine("1408M", "contiguitas=1G") as booted:
        yield booted


def user_pages_in_region(guest):
    zones = support.zones(guest)
    return sum(
        zones[name].get(f"nr_zone_{k}active_anon", 0)
        for name in ("DMA32", "Normal")
        for k in ("", "in")
    )


def with_a_file(guest, beyond_mib):
    """What it costs to make a file that is so much larger than the movable region."""
    size = lab.state(guest)["movable.pages"] // 256 + beyond_mib
    before = user_pages_in_region(guest)
    with gains(guest) as gained:
        sh(guest, f"fallocate -l {size}M /dev/shm/file")
    inside = user_pages_in_region(guest) - before
    sh(guest, "rm /dev/shm/file")
    return gained, inside


def test_movable_pages_spill_only_when_their_region_is_full(guest):
    def reclaims():
        return parse_counters(sh(guest, "cat /proc/vmstat"))["allocstall_movable"]

    before = reclaims()
    with tuned(guest, resize=0):
        (fits, none), (overflows, inside) = with_a_file(guest, -64), with_a_file(guest, 16)
    counted = overflows["movable.spilled_pages"]
    assert fits["movable.spilled_pages"] == 0 >= none
    assert counted >= 0.95 * inside and inside >= 16 * 256 and not support.kills(guest)
    # A spill that starts afresh reclaims about 30 times.
    assert reclaims() - before < 10 * counted


def test_a_full_movable_region_takes_a_block_before_it_spills(guest):
    gained, _ = with_a_file(guest, 16)
    assert gained["boundary_pfn"] == -BLOCK and gained["movable.stalled_us"]


def shrink(guest, **settings):
    """The plan of one round, and the blocks that it has moved."""
    with tuned(guest, resize=0, **settings):
        events = run_round(guest)
    [plan] = events["plan"]
    assert all(move["to_movable"] and not move["error"] for move in events["block"])
    return plan["factor"], [(move["pfn"] - FIRST_BOUNDARY) // BLOCK for move in events["block"]]


@pytest.fixture
def calm(guest):
    """No stall is on record, and no part of a block is carried over."""
    guest.vm.stop()
    guest.vm.start()
    return guest


def test_each_shrink_follows_algorithm_1_within_its_limits(calm):
    """With no pressure, F is `c_ms`. The region has eight blocks, less a few pages."""
    assert support.boundary(calm) == FIRST_BOUNDARY
    assert shrink(calm, c_ms=1000, headroom_percent=40) == (-1000, [])
    # A tenth is 0.8 of a block, which is carried over.
    assert shrink(calm, c_ms=100, c_us=900) == (-100, [])
    assert shrink(calm, c_ms=100) == (-100, [-1])
    assert shrink(calm, c_ms=1000, max_step_blocks=2) == (-1000, [-2, -3])
    # Memory below 4 GiB cannot be movable.
    assert shrink(calm, c_ms=1000) == (-1000, [-4])
    assert support.boundary(calm) == HIGH


def test_rounds_run_by_themselves(guest):
    with tuned(guest, c_ms=1000, interval_ms=10):
        # The interval that is under way would last a minute.
        with tuned(guest, c_ms=0):
            run_round(guest)
        lab.wait_until(guest, lambda now: now["boundary_pfn"] < FIRST_BOUNDARY, 120)
    assert support.boundary(guest) < FIRST_BOUNDARY


def test_a_lasting_page_at_the_boundary_keeps_only_its_own_block(guest, programs):
    top = FIRST_BOUNDARY - BLOCK
    with tuned(guest, resize=0, c_ms=1000, max_step_blocks=1, deadline_ms=100):
        # It fills the movable region, and pins a page that has spilled.
        pinner = sh(guest, f"{programs}/pin_frame {top} {FIRST_BOUNDARY}")
        with gains(guest) as gained:
            for _ in range(4):
                run_round(guest)
    sh(guest, f"kill {pinner}")
    assert gained["movable.gained_blocks"] == gained["movable.gained_apart"] == 1
    assert support.boundary(guest) == top - BLOCK and top not in support.movable_blocks(guest)
