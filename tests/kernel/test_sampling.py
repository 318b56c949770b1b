"""Sampled runs in the VM, against arithmetic and against exact runs."""

import pytest

from kernel.guest import parse_counters
from kernel.memory import thp

PAGES, L2_ENTRIES = 16384, 1536
# Of uniformly random reads. The first touches are a walk each.
MISS_RATE = 1 - L2_ENTRIES / PAGES
FOOTPRINT = ("footprint.pages", "footprint.huge_pages", "footprint.mappings_99")


def run(guest, *arguments, options="--sample"):
    command = guest.programs / "hard_to_sample", *arguments
    return guest.trapped(*command, options=["--no-aslr", "--paging=ca", *options.split()])


def assert_near(counters, walks):
    assert counters["sample.bursts"] >= 8 and counters["sample.raw.tlb.walks"] < 0.7 * walks
    assert counters["tlb.walks"] == pytest.approx(walks, rel=0.06)
    assert counters["range.hits"] + counters["range.misses"] == counters["tlb.walks"]


def test_a_short_program_is_counted_exactly(guest):
    # The first run reads the program in, which changes how many pages a fault maps.
    _, exact, sampled = (run(guest, "hot_pages", 9000, options=o)[0] for o in ("", "", "--sample"))
    walks = [key for key in exact if key.startswith("tlb.") and "walks" in key]
    assert [sampled[key] for key in walks] == pytest.approx([exact[key] for key in walks], abs=8)
    assert sampled["sample.bursts"] == 0
    assert sampled["sample.low.tlb.walks"] == sampled["sample.high.tlb.walks"]


@pytest.mark.parametrize("kernel", ["guest", "debug_guest", "reserved_guest"])
def test_a_long_one_has_few_traps_and_the_same_output_and_footprint(request, kernel):
    guest, steps = request.getfixturevalue(kernel), 3_000_000
    options = "--sample-error 4" if kernel == "debug_guest" else "--sample"
    counters, output = run(guest, "uniform", steps, options=options)
    assert_near(counters, PAGES + steps * MISS_RATE)
    assert counters["traps"] < steps / 3
    assert output.decode() == guest.sh("hard_to_sample uniform $1", steps)
    assert counters["footprint.pages"] == pytest.approx(PAGES, abs=250)


@pytest.mark.parametrize("kernel", ["guest", "debug_guest"])
def test_where_walks_are_rare_both_levels_are_estimated_with_few_traps(request, kernel):
    steps = 40_000_000
    counters, _ = run(request.getfixturevalue(kernel), "rare_walks", steps)
    assert_near(counters, PAGES + steps / 64 * MISS_RATE)
    # The L1 holds 64 of the 512 hot pages.
    assert counters["tlb.l1_misses"] == pytest.approx(steps * 7 / 8, rel=0.06)
    assert counters["traps"] < steps / 10


def test_the_poison_is_renewed_for_each_epoch(guest):
    """If it were not, the L2 would lose the pages that return slowly: 40% more walks."""
    steps = 20_000_000
    counters, _ = run(guest, "slow_reuse", steps)
    assert counters["sample.bursts"] >= 8
    assert counters["tlb.walks"] == pytest.approx(PAGES + steps / 64, rel=0.15)


def test_a_seed_repeats_a_run_and_another_does_not(guest):
    # The first run reads the program in, which changes how many pages a fault maps.
    run(guest, "uniform", 1)
    first, again, other = (
        run(guest, "uniform", 600_000, options=f"--sample-seed {seed}")[0] for seed in (7, 7, 8)
    )
    keys = "sample.ticks", "sample.raw.tlb.walks", "tlb.walks"
    assert [first[key] for key in keys] == [again[key] for key in keys] != [other[k] for k in keys]


def test_a_phase_that_no_ticking_set_sees_is_found(guest):
    steps, stride_walks = 1_000_000, 300_000
    counters, output = run(guest, "uniform", steps, "blind", stride_walks)
    walks = PAGES + steps * MISS_RATE + int(output.split()[0])
    assert counters["sample.unseen_walks"]
    assert (
        0.97 * counters["sample.low.tlb.walks"] < walks < 1.03 * counters["sample.high.tlb.walks"]
    )


def test_memory_that_is_mapped_anew_all_the_time(guest):
    """Each mapping flushes the whole TLB, and 500 reads then fill a thirtieth of it."""
    steps, every, remapped = 1_500_000, 500, 64
    counters, _ = run(guest, "uniform", steps, "remap", every)
    assert_near(counters, PAGES + steps / every * (remapped + every * (1 - every / 2 / PAGES)))
    assert counters["tlb.flushes"] == pytest.approx(steps / every, abs=10)


@pytest.mark.parametrize("threads", ["shared", "private"])
def test_threads(guest, threads):
    """Threads draw another sample each time, so the error asked for is well within the limit."""
    steps, count = 700_000, 3
    options = f"--sample-error 2.5 --threads {threads}"
    counters, _ = run(guest, "uniform", steps, "threads", count, options=options)
    assert_near(counters, PAGES + count * steps * MISS_RATE)


def test_short_children_are_each_counted_exactly(guest):
    steps, count = 300, 40
    counters, _ = run(guest, "sweep", steps, "children", count)
    assert (counters["process.children"], counters["sample.bursts"]) == (count, 0)
    assert PAGES + count * steps < counters["tlb.walks"] < PAGES + count * (steps + 40)


@pytest.mark.long
@pytest.mark.parametrize(
    ("pattern", "steps"),
    [("mostly_huge", 6_000_000), ("hot_pages", 5_000_000), ("hot_set", 2_000_000)],
)
def test_against_an_exact_run(boot, pattern, steps):
    def counted(options):
        """The mappings depend on what earlier runs have left of the free memory."""
        with boot() as guest, thp(guest, "madvise"):
            return run(guest, pattern, steps, options=options)[0]

    exact, sampled = counted(""), counted("--sample")
    assert_near(sampled, exact["tlb.walks"])
    assert [sampled[key] for key in FOOTPRINT] == pytest.approx(
        [exact[key] for key in FOOTPRINT], abs=4
    )


def test_a_detach_between_bursts_leaves_no_poison(any_reserved_guest):
    """Under this marker, poison that is left behind kills the program."""
    script = """
        hard_to_sample uniform 4000000 threads 2 >/run/alone
        tlbtrap-measure --sample --stop-after 900000 --output /run/counts -- \
            hard_to_sample uniform 4000000 threads 2 | cmp - /run/alone
        cat /run/counts
    """
    counters = parse_counters(any_reserved_guest.sh(script))
    assert counters["exit_code"] == 0 and counters["sample.bursts"]
    # The end of a window revises the estimate, by a part of one period.
    assert 900_000 <= counters["tlb.walks"] < 1.06 * 900_000


def test_a_long_stop_traps_nothing_and_a_start_counts_exactly_again(guest):
    command = "gups", "--size=64M", "--updates=20000", "--start"
    script = f"""
        tlbtrap-measure --sample --stopped --record /run/trace --output /run/counts -- sh -c '
            hard_to_sample uniform 3000000; exec {" ".join(command)}' >/dev/null
        cat /run/counts; tlbtrap-replay /run/trace | grep '^misses'; rm /run/trace
    """
    counters = parse_counters(guest.sh(script))
    assert counters["tlb.walks"] == pytest.approx(20000 * MISS_RATE, rel=0.02)
    assert counters["misses"] < 400_000 and counters["sample.bursts"] == 0


def test_short_regions_between_long_stops_do_not_each_start_with_an_empty_tlb(guest):
    counters, _ = run(guest, "fits_the_l2", 300_000, "regions", 5, options="--sample --stopped")
    assert 512 <= counters["tlb.walks"] < 2 * 512


def test_a_recording_replays_to_the_live_estimates(guest):
    script = """
        tlbtrap-measure --sample --threads private --record /run/trace --output /run/counts \
            --details /run/details -- hard_to_sample uniform 500000 threads 2 >/dev/null
        tlbtrap-replay --details /run/again /run/trace >/run/replayed; rm /run/trace
        sed '1,/^$/d' /run/counts >/run/live; sed '1,/^$/d' /run/replayed | diff /run/live -
        sed '/^\\[placement/,$d' /run/details | diff - /run/again; cat /run/live
    """
    assert parse_counters(guest.sh(script))["sample.bursts"] >= 8


@pytest.mark.long
@pytest.mark.parametrize("paging", ["default", "eager", "reserve", "segment"])
def test_the_other_policies_leave_the_footprint_of_an_exact_run(guest, paging):
    exact, sampled = (
        run(guest, "uniform", 1_200_000, options=f"--paging={paging} {options}")[0]
        for options in ("", "--sample")
    )
    assert sampled["tlb.walks"] == pytest.approx(exact["tlb.walks"], rel=0.06)
    for key in FOOTPRINT[:2]:
        assert sampled[key] == pytest.approx(exact[key], abs=20)
