"""Which frames each region has and hands out, on a machine with two whole gigabytes."""

import json

import pytest

from kernel.confinement import support
from kernel.confinement.support import BLOCK, GIGABYTE, HIGH, TUNABLES, gains, run_round, sh, tuned
from tlbtrap.analysis.scan import pages
from tlbtrap.analysis.scan.pages import Page
from tlbtrap.analysis.scan.trial import POOL
from tlbtrap.experiments.lab import confinement

ALL_PAGES = 2816 * 256
END = HIGH + ALL_PAGES - GIGABYTE // 2


@pytest.fixture(scope="module")
def machine(boot_machine):
    with boot_machine("2816M", "contiguitas=on") as booted:
        yield booted


def test_it_boots_with_a_region_that_holds_all_of_the_kernel(guest):
    state, zones = confinement.state(guest), support.zones(guest)
    assert state["boundary_pfn"] == zones["Movable"]["start_pfn"] == HIGH
    assert state["unmovable.pages"] == zones["DMA"]["present"] + zones["DMA32"]["present"]
    assert state["unmovable.pages"] == pytest.approx(GIGABYTE / 2, rel=0.01)
    # The difference would be what boot had reserved there.
    assert zones["Movable"]["managed"] == zones["Movable"]["present"] == END - HIGH


@pytest.mark.long
def test_a_large_machine_starts_with_a_sixteenth(boot_machine):
    with boot_machine("16G", "contiguitas=on") as guest:
        assert support.boundary(guest) == HIGH + GIGABYTE // 2


def test_limits_and_estimates_allow_for_all_of_the_memory(guest):
    # Linux lets TCP have 3/32 of the pages that it counts.
    assert int(sh(guest, "cut -f3 /proc/sys/net/ipv4/tcp_mem")) > 0.085 * ALL_PAGES
    sizes = sh(guest, "awk '/^Mem(Free|Available)/ {print $2}' /proc/meminfo").split()
    assert int(sizes[1]) > 0.94 * int(sizes[0])


def test_kernel_objects_of_every_kind_leave_both_gigabytes_whole(guest):
    """Stock Linux would take these very frames first, as it prefers the highest zone."""
    with confinement.holding(guest, "--kernel", "--percent=6", "--spread=0") as hog:
        classes = pages.classify(support.page_flags(guest, HIGH, END))
        figures = confinement.scan(guest).figures
        allocated = confinement.allocatable_gigabytes(guest)
    assert all(int(hog[key]) for key in hog if key.startswith("batches."))
    assert not {Page.SLAB, Page.PAGE_TABLE} & set(classes.tolist())
    assert allocated == figures["1G.obtainable"] == 2


def test_pages_are_migrated_before_they_are_pinned(guest):
    def user_pages_in_region():
        flags = support.page_flags(guest, 0, GIGABYTE // 2)
        return int((flags & support.LRU != 0).sum())

    before = user_pages_in_region()
    with confinement.holding(guest, "--kernel", "--percent=5", "--spread=0", "--kinds=pins") as hog:
        assert user_pages_in_region() - before >= 64 * int(hog["batches.pins"]) > 4096


def test_a_gigantic_page_comes_from_the_top_and_is_pinned_where_it_is(guest, programs):
    pool = POOL / "nr_hugepages"
    frame = sh(guest, f"echo 1 >{pool}; {programs}/pin_gigantic; echo 0 >{pool}")
    assert int(frame) == HIGH + GIGABYTE


def test_the_scan_runs_in_place_and_gives_its_pages_back(guest):
    printed = sh(guest, "tlbtrap scan --try-allocate -o scanned")
    figures = json.loads((guest.vm.cwd / "scanned/scan.json").read_text())["figures"]
    assert figures["1G.allocated"] == 2 and "The unmovable region has" in printed
    assert sh(guest, f"cat {POOL}/nr_hugepages") == "0\n"


def test_an_allocation_that_waits_gets_the_block_at_the_boundary(guest):
    with gains(guest) as gained, support.pipes(guest, support.spare_mib(guest) + 32):
        assert support.boundary(guest) == HIGH + BLOCK
    assert gained["unmovable.waits"] and gained["unmovable.stalled_us"]
    assert gained["unmovable.spilled_pages"] == support.kills(guest) == 0
    assert "allocation failure" not in sh(guest, "dmesg")


def overfill_until_stalled(guest):
    """The least pressure is a stall of 6 ms in an interval, which one hog on a fast machine lacks.

    It takes twice that to be sure, as an interval may end meanwhile.
    """
    enough = confinement.state(guest)["unmovable.stalled_us"] + 2 * 6000
    for _ in range(50):
        with support.pipes(guest, support.spare_mib(guest) + 32):
            pass
        if confinement.state(guest)["unmovable.stalled_us"] >= enough:
            return
    pytest.fail("a full region did not stall its allocations")


def test_a_full_fixed_region_spills_and_then_grows_by_algorithm_1(guest):
    """With no pressure on the movable region, `c_me` counts ten times."""
    with tuned(guest, resize=0, threshold_unmovable=1):
        run_round(guest)
        with gains(guest) as gained:
            overfill_until_stalled(guest)
        assert gained["unmovable.spilled_pages"] > 1024 and not support.kills(guest)
        assert gained["boundary_pfn"] == 0
        with tuned(guest, c_ue=1, c_me=30, max_step_blocks=3):
            [plan] = run_round(guest)["plan"]
    assert plan["unmovable"] >= 1 and plan["movable"] < 100
    assert plan["factor"] == plan["unmovable"] + 300
    assert plan["blocks"] == min(3, -(-(plan["pages"] * plan["factor"] // 1000) // BLOCK))


def test_a_move_keeps_the_hugetlb_pool_and_the_users_watermarks(guest):
    files = "/proc/sys/vm/nr_hugepages /proc/sys/vm/min_free_kbytes"
    # So many that the block at the boundary holds some, or else the next one.
    pool = (END - HIGH - 3 * BLOCK) // 512
    try:
        sh(guest, f"set -- {files}; echo {pool} >$1; echo 3000 >$2")
        first = HIGH + 3 * BLOCK
        assert (support.page_flags(guest, HIGH, first) & support.HUGETLB).any()
        with tuned(guest, resize=0, headroom_percent=40), support.short_of_headroom(guest):
            moves = run_round(guest)["block"]
        assert [(move["pfn"], move["to_movable"], move["error"]) for move in moves] == [
            (HIGH, 0, 0)
        ]
        assert sh(guest, f"cat {files}").split() == [str(pool), "3000"]
    finally:
        guest.vm.stop()  # Linux never forgets that a user has set the watermarks


def test_a_pinned_block_at_the_boundary_is_passed_over_at_the_fourth_try(guest, programs):
    pinner = sh(guest, f"{programs}/pin_frame {HIGH} {HIGH + BLOCK}")
    try:
        with (
            tuned(guest, resize=0, headroom_percent=40, deadline_ms=100),
            gains(guest) as gained,
            support.short_of_headroom(guest),
        ):
            tries = [[move["pfn"] for move in run_round(guest)["block"]] for _ in range(4)]
    finally:
        sh(guest, f"kill {pinner}")
    assert tries == [[HIGH], [HIGH], [HIGH], [HIGH, HIGH + BLOCK]]
    assert (gained["unmovable.failed.timeout"], gained["unmovable.gained_apart"]) == (4, 1)
    assert set(range(HIGH, END, BLOCK)) - support.movable_blocks(guest) == {HIGH + BLOCK}


@pytest.mark.long
def test_an_allocation_that_waits_passes_over_a_pinned_block_at_once(guest, programs):
    pinner = sh(guest, f"{programs}/pin_frame {HIGH} {HIGH + BLOCK}")
    try:
        burst = support.pipes(guest, support.spare_mib(guest) + 32)
        with tuned(guest, deadline_ms=100), gains(guest) as gained, burst:
            pass
    finally:
        sh(guest, f"kill {pinner}")
    assert set(range(HIGH, END, BLOCK)) - support.movable_blocks(guest) == {HIGH + BLOCK}
    assert gained["unmovable.spilled_pages"] == support.kills(guest) == 0


@pytest.mark.parametrize(
    "setting", ["interval_ms=0", "c_ue=1001", "threshold_movable=0", "resize=-1", "run_round=2"]
)
def test_a_tunable_refuses_a_value_out_of_range(guest, setting):
    name, value = setting.split("=")
    before = support.tunables(guest)
    assert guest.vm.run(["sh", "-c", f"echo {value} >{TUNABLES}/{name}"]).returncode
    assert support.tunables(guest) == before
