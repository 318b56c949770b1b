"""The sampler's estimates and intervals, against exact counts of the same accesses."""

import math
from operator import itemgetter
from statistics import fmean

import pytest

from tlbtrap.results import uncertainty

WALKS = "tlb.walks"
SHARES = ("range.hits", "spot.correct", "segment.hits", "segment.ideal_hits")
# A pattern, its steps, and any options of the simulation.
HARD_CASES = {
    "uniform": ("uniform", 2_000_000, {}),
    "mostly huge pages": ("mostly_huge", 8_000_000, {}),
    "a stride that hits one set": ("one_set", 1_500_000, {}),
    "a later phase in a few sets": ("few_sets_later", 3_000_000, {}),
    "a first phase in a few sets": ("few_sets_first", 3_000_000, {}),
    "a hot page in each set": ("hot_pages", 5_000_000, {}),
    "a hot set": ("hot_set", 2_000_000, {}),
    "a working set that nearly fits": ("nearly_fits", 6_000_000, {}),
    "memory that is mapped anew": ("uniform", 2_000_000, {"remap_every": 2500}),
    "private TLBs": ("uniform", 2_000_000, {"threads": 3}),
    "halved L2": ("mostly_huge", 4_000_000, {"tlb": "goldencove:scale=0.25"}),
    "no L2 for huge pages": ("mostly_huge", 2_000_000, {"tlb": "sandybridge"}),
    "a tiny TLB": ("uniform", 1_000_000, {"tlb": "broadwell:scale=0.0078125"}),
}


def rms(errors):
    return math.sqrt(fmean(error * error for error in errors))


def share_errors(exact, runs, key):
    return [run.counters[key] / run.counters[WALKS] - exact[key] / exact[WALKS] for run in runs]


def holds(exact, run, key):
    low, high = uncertainty.bounds(run.counters, key)
    return low <= exact[key] <= high


@pytest.mark.parametrize("case", HARD_CASES)
def test_walks_and_shares_are_near_the_exact_ones(simulate, case):
    pattern, steps, options = HARD_CASES[case]
    exact, runs = simulate(pattern, steps, 8, **options)
    assert all(run.counters["sample.raw.tlb.walks"] < 0.8 * exact[WALKS] for run in runs)
    errors = [run.counters[WALKS] / exact[WALKS] - 1 for run in runs]
    assert rms(errors) < 0.03 and max(map(abs, errors)) < 0.06
    assert sum(holds(exact, run, WALKS) for run in runs) >= 6
    for key in SHARES:
        errors = share_errors(exact, runs, key)
        assert rms(errors) < 0.02 and max(map(abs, errors)) < 0.04, key


def test_intervals_hold_the_exact_value_and_are_not_much_wider_than_that_takes(simulate):
    exact, runs = simulate("uniform", 2_000_000, 60)
    assert sum(holds(exact, run, WALKS) for run in runs) >= 54
    margins = [uncertainty.margin(run, itemgetter(WALKS)) for run in runs]
    assert fmean(margins) < 3 * rms(run.counters[WALKS] - exact[WALKS] for run in runs)
    for run, margin in zip(runs, margins, strict=True):
        assert run.counters["sample.high.tlb.walks"] - run.counters[WALKS] == pytest.approx(
            margin, abs=3
        )

    margins = [uncertainty.share_margin(run, itemgetter("range.hits")) for run in runs]
    errors = share_errors(exact, runs, "range.hits")
    assert sum(abs(error) <= margin for error, margin in zip(errors, margins, strict=True)) >= 54
    assert fmean(margins) < 3 * rms(errors)


@pytest.mark.parametrize("pattern", ["in_step", "sweep"])
def test_a_period_near_the_bursts_widens_the_interval_and_biases_nothing(simulate, pattern):
    """Each burst sees only one half of memory, so this is as bad as tossing a coin for each."""
    errors, held = [], 0
    for steps in (1_500_000, 2_000_000, 2_500_000):
        exact, runs = simulate(pattern, steps, 40)
        assert rms(run.counters[WALKS] / exact[WALKS] - 1 for run in runs) < 0.03
        errors += (own := share_errors(exact, runs, "range.hits"))
        margins = (uncertainty.share_margin(run, itemgetter("range.hits")) for run in runs)
        held += sum(abs(error) <= margin for error, margin in zip(own, margins, strict=True))
    assert abs(fmean(errors)) < 3 * rms(errors) / math.sqrt(len(errors))
    assert held >= 0.9 * len(errors)


def test_quiet_spells_widen_the_intervals_and_leave_the_walks_weights_right(simulate):
    """The ideal segment weighs each walk as it comes, as the rows by mapping and by PC do."""
    exact, runs = simulate("quiet_spells", 8_000_000, 8, remap_every=1_000_000)
    assert sum(holds(exact, run, WALKS) and holds(exact, run, "range.hits") for run in runs) >= 6
    assert rms(share_errors(exact, runs, "segment.ideal_hits")) < 0.02


def test_quiet_spells_get_little_more_than_their_weight(simulate):
    """Their walks are all in the range and the others are not, and bursts follow with no gap."""
    exact, runs = simulate("quiet_spells", 8_000_000, 24, remap_every=1_000_000)
    assert abs(fmean(share_errors(exact, runs, "range.hits"))) < 0.045


def test_a_short_run_is_exact(simulate):
    exact, [run] = simulate("hot_pages", 250_000, 1, models="all")
    assert {key: run.counters[key] for key in exact} == exact | {"traps": run.counters["traps"]}
    assert not uncertainty.is_estimated(run)
    assert run.counters["sample.low.tlb.walks"] == run.counters["sample.high.tlb.walks"]


def test_a_run_whose_walks_cease_is_not_passed_off_as_exact(simulate):
    exact, [run] = simulate("fits_the_l2", 2_000_000, 1)
    assert run.counters[WALKS] == exact[WALKS]
    assert run.counters["tlb.l1_misses"] < exact["tlb.l1_misses"] / 2
    assert uncertainty.is_estimated(run) and "sample.high.tlb.l1_misses" not in run.counters
    assert "L1 misses may be far too few" in run.gaps()[-1]


def test_walks_that_cease_at_any_stage_leave_the_l1_misses_without_an_upper_bound(simulate):
    """With so many seeds, some runs are in a gap at that moment, and some in each warm-up."""
    _, runs = simulate("fits_later", 3_000_000, 40)
    assert not [run for run in runs if "sample.high.tlb.l1_misses" in run.counters]


@pytest.mark.parametrize("pattern", ["quiet_start", "quieter_start"])
def test_a_quiet_start_does_not_stand_for_the_busy_phase_after_it(simulate, pattern):
    exact, runs = simulate(pattern, 1_500_000, 8)
    for run in runs:
        assert run.counters["sample.quiet_spells"]
        assert run.counters["tlb.l1_misses"] == pytest.approx(exact["tlb.l1_misses"], rel=0.08)


def test_where_walks_are_rare_a_warm_up_does_not_trap_every_l1_miss(simulate):
    exact, runs = simulate("rare_walks", 30_000_000, 4)
    l2_entries, l1_misses_per_walk = 1536, exact["tlb.l1_misses"] / exact[WALKS]
    assert rms(run.counters[WALKS] / exact[WALKS] - 1 for run in runs) < 0.03
    for counters in (run.counters for run in runs):
        uncounted = counters["traps"] - counters["sample.raw.tlb.l1_misses"]
        assert uncounted / counters["sample.bursts"] < l2_entries * l1_misses_per_walk / 2


def test_traps_grow_no_faster_than_the_root_of_the_walks(simulate):
    short, long = (simulate("uniform", steps, 1)[1][0] for steps in (2_000_000, 20_000_000))
    assert long.counters["traps"] < math.sqrt(10) * short.counters["traps"]


def test_a_smaller_error_costs_traps_and_narrows_the_interval(simulate):
    def cost_and_width(error):
        _, runs = simulate("uniform", 4_000_000, 4, sample=f"bursts:error={error}")
        widths = (uncertainty.margin(run, itemgetter(WALKS)) / run.counters[WALKS] for run in runs)
        return fmean(run.counters["traps"] for run in runs), fmean(widths)

    (many, narrow), (few, wide) = map(cost_and_width, (1.5, 8))
    assert many > 2 * few and narrow < 0.02 < 0.04 < wide < 0.12


def test_every_models_outcomes_still_add_up(simulate):
    models = "all walker:l3_kib=640 asap:l3_kib=640"
    exact, [run] = simulate("uniform", 1_500_000, 1, models=models, remap_every=100_000)
    counters = run.counters
    assert uncertainty.is_estimated(run)
    for whole, parts in {
        WALKS: ("spot.correct", "spot.mispredicted", "spot.unpredicted"),
        "walker.walks": ("segment.ideal_hits", "segment.ideal_misses"),
        "asap.walks": ("range.hits", "range.misses"),
        "tlb.l1_misses": ("hybrid.hits", "hybrid.walks"),
    }.items():
        assert counters[whole] == sum(counters[key] for key in parts)
    assert counters["tlb.flushes"] == exact["tlb.flushes"]
    for key in ("walker.cycles", "asap.cycles", "hybrid.walks", "clustered.misses"):
        assert counters[key] / counters[WALKS] == pytest.approx(exact[key] / exact[WALKS], rel=0.04)
