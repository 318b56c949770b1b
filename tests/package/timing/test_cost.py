"""The cost of a walk, and each reason to decline it."""

from dataclasses import replace

import pytest

from package.timing.support import BASE_FAULTS, HUGE_FAULTS, MIB, runs, sample_timing
from tlbtrap.measure.thp import Usage
from tlbtrap.timing import Declined, walk_cost
from tlbtrap.timing.record import Trapped, WarmUp


def test_the_interval_is_students_over_the_pairs():
    # From a table, t is 4.303 for 2 degrees of freedom. Unpaired, the interval would hold 0.
    margin = 4.303 * 1.0 / 3**0.5
    assert walk_cost(sample_timing()) == pytest.approx((10, 10 - margin, 10 + margin), abs=0.001)


def test_seconds_are_user_time():
    assert [sample_timing().seconds(label) for label in ("4K", "THP")] == pytest.approx([4, 3])


def base_seconds(*seconds):
    return {"runs": {"4K": runs(seconds, BASE_FAULTS)}}


def last_run_with(label, faults):
    *others, last = sample_timing().runs[label]
    return {"runs": {label: [*others, replace(last, minor_faults=faults)]}}


def walks(base, huge):
    return {"trapped": {"4K": Trapped(base, 0.0, []), "THP": Trapped(huge, 0.8, [])}}


def trapped_share(share):
    return {"trapped": {"THP": Trapped(20_000_000, share, [])}}


@pytest.mark.parametrize(
    ("accepted", "declined", "reason"),
    [
        (base_seconds(2.8, 5, 4.2), base_seconds(2.79, 5, 4.21), r"noise swamps.*--runs 4 or more"),
        (base_seconds(2.1, 4.1, 3.1), base_seconds(2, 4, 3), "THP was not faster"),
        (last_run_with("THP", 2700), last_run_with("THP", 2720), "THP run 3 had 2,720 page faults"),
        (last_run_with("4K", 24_000), last_run_with("4K", HUGE_FAULTS), "4K run 3 had 150 page"),
        (trapped_share(0.73), trapped_share(0.71), "80% .* host, but 71% .* more --memory"),
        (trapped_share(0.88), trapped_share(0.9), "but 90% when trapped; free some"),
        (walks(10**8, 89 * 10**6), walks(10**8, 91 * 10**6), "100,000,000 became 91,000,000"),
        (walks(10**8, 0), walks(0, 0), "too few walks .0 became 0"),
        (walks(2_555_000, 0), walks(2_554_999, 0), "page faults that it removed .25,550"),
    ],
)
def test_each_side_of_a_limit(accepted, declined, reason):
    assert walk_cost(sample_timing(**accepted)).low_ns > 0
    with pytest.raises(Declined, match=reason):
        walk_cost(sample_timing(**declined))


@pytest.mark.parametrize("label", ["4K", "THP"])
def test_counts_of_part_of_a_run(label):
    partial = replace(sample_timing().trapped[label], gaps=["it was \x1b cut short"])
    with pytest.raises(Declined, match=rf"{label} counts do not cover .*: it was \\x1b cut short"):
        walk_cost(sample_timing(trapped={label: partial}))


def test_huge_pages_on_the_wrong_side():
    with pytest.raises(Declined, match="the 4K side had huge pages too"):
        walk_cost(sample_timing(warm_ups={"4K": sample_timing().warm_ups["THP"]}))


@pytest.mark.parametrize(
    ("mode", "anonymous", "cause"),
    [
        ("never", 100 * MIB, "mode is never"),
        ("madvise", 100 * MIB, "maps its own memory.*static"),
        ("always", 100 * MIB, "no free huge page"),
        ("madvise", MIB, "never seen with 2 MiB"),
    ],
)
def test_why_there_were_no_huge_pages(mode, anonymous, cause):
    none = WarmUp(Usage(anonymous, anonymous, 0), 0.0, BASE_FAULTS)
    with pytest.raises(Declined, match=f"huge pages were not used, because .*{cause}"):
        walk_cost(replace(sample_timing(warm_ups={"THP": none}), thp_mode=mode))
