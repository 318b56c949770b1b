"""Each source of a walk's cost, and T_ideal, against figures worked by hand."""

import json
from pathlib import Path

import pytest

import tlbtrap
from package.report.samples import M, counted, timed, trapped
from tlbtrap import linear
from tlbtrap.results.schemes import Scheme
from tools.support import VERSION_1_DETAILS


def column(frame, name, **where):
    for key, value in where.items():
        frame = frame[frame[key] == value]
    return dict(zip(frame.scheme, frame[name], strict=True))


def said(frame):
    return " ".join(frame.attrs["notes"])


def test_a_modelled_cost():
    frame = tlbtrap.load(trapped("a"), walk_cycles=50, ideal_cycles=500 * M, instructions=200 * M)
    assert column(frame, "overhead") == pytest.approx(
        {
            "plain paging": 0.1,
            "range": 0.01,
            "spot": 0.034,
            "segment real": 0.05,
            "segment ideal": 0.001,
        }
    )
    assert set(frame.source) == set(frame.cost_source) == {"modelled"}
    assert set(frame.ideal_source) == {"given"}
    assert set(frame.mpki) == {5}
    assert frame.mismatch.isna().all()


def test_without_an_ideal_time_there_are_cycles_and_no_percentage(report):
    text = report(trapped("a"), "--walk-cycles", "50")
    costs = text[text.index("plain") :]
    assert "50,000,000" in costs and "17,000,000" in costs
    assert "%" not in costs
    assert "Without T_ideal" in costs


def test_without_a_cost_there_are_counts_and_a_hint(report):
    frame = tlbtrap.load(trapped("a"))
    assert frame.walk_cycles.isna().all() and frame.overhead.isna().all()
    assert column(frame, "share_saved")["spot"] == 0.7
    assert "--walk-cycles" in report("a")


def test_table_iv():
    files = {
        "4K": counted("n4", 1500 * M, 400 * M, 10 * M),
        "THP": counted("n2", 1060 * M, 60 * M, 2 * M),
        "4K+4K": counted("v4", 2600 * M, 1500 * M, 10 * M),
        "THP+THP": counted("v2", 1200 * M, 162 * M, 2 * M),
    }
    frame = tlbtrap.load(trapped("a", thp="always", scale=2000), perf=files)
    ideal = 1000 * M
    assert set(frame.ideal_cycles) == {ideal}
    plain = frame[frame.scheme == "plain paging"]
    assert dict(zip(plain.configuration, plain.overhead, strict=True)) == pytest.approx(
        {"4K": 0.4, "THP": 0.06, "4K+4K": 1.5, "THP+THP": 0.162}
    )
    assert set(plain.source) == {"measured"}
    assert column(frame, "overhead", configuration="THP+THP") == pytest.approx(
        {
            "plain paging": 0.162,
            "range": linear.range_tlb(200_000, 81, ideal),
            "spot": linear.spot(400_000, 200_000, 81, ideal),
            "segment real": linear.segment(M, 150, ideal),
            "segment ideal": linear.segment(20_000, 150, ideal),
        }
    )
    assert column(frame, "source", configuration="THP")["spot"] == "modelled at a measured cost"
    assert "as contiguous as the guest's" in said(frame)


def test_runs_with_different_counts_meet_as_fractions(report):
    file = counted("perf.txt", 1100 * M, 100 * M, 4 * M, instructions=2000 * M)
    frame = tlbtrap.load(trapped("a"), perf=file)
    assert set(frame.mismatch) == {4}
    assert column(frame, "walk_cycles")["spot"] == pytest.approx(4 * M * (0.2 * 25 + 0.1 * 45))
    assert set(frame.mpki) == {2}
    assert "T_ideal is from the 4K run" in said(frame)
    assert " 4x " in report("a", "--perf", file)


def test_cycles_in_walks_without_their_number_go_over_the_trapped_walks():
    frame = tlbtrap.load(trapped("a"), perf=counted("p", 1100 * M, 100 * M))
    assert set(frame.cycles_per_walk) == {100}
    assert column(frame, "overhead")["range"] == pytest.approx(0.01)
    assert frame.mismatch.isna().all() and "no mismatch can be seen" in said(frame)


def test_a_cpu_without_walk_cycles_needs_another_cost(report):
    file = counted("amd", 1100 * M, l2_dtlb_misses=2 * M)
    assert "--walk-cycles" in report.refusal(trapped("a"), "--perf", file)
    frame = tlbtrap.load("a", perf=file, walk_cycles=50)
    assert column(frame, "overhead")["plain paging"] == pytest.approx(0.1)
    assert set(frame.ideal_source) == {"measured and modelled"}


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ((0, 0, 0), "zero"),
        (("<not counted>",) * 3, "not counted"),
        (("<not supported>",) * 3, "not supported"),
        ((M, "<not counted>", 5), "not counted"),
        ((M, 0, 0), "zero"),
        ((M,), "no cycles in walks"),
    ],
)
def test_unusable_counters_name_their_cause(report, counts, cause):
    message = report.refusal(trapped("a"), "--perf", counted("bad.txt", *counts))
    assert "bad.txt" in message and cause in message


def test_aliases_are_named_by_the_user(report):
    file = counted("p", 1100 * M, dcycles=100 * M)
    [row] = report.json("--perf", file, "--event", "walk_cycles=dcycles")["rows"]
    assert row["overhead"] == pytest.approx(0.1)


def test_walks_that_outlast_the_run_give_no_percentage():
    frame = tlbtrap.load(trapped("a"), perf=counted("p", 100 * M, 150 * M, M))
    assert frame.overhead.isna().all()
    assert "gives no T_ideal" in said(frame)


def test_a_timed_cost_has_an_interval(report):
    frame = tlbtrap.load(timed("t"))
    # 1 s for 100M walks is 10 ns, or 20 cycles; t(2) is 4.303, and the runs deviate by 0.1 s.
    assert list(set(frame.cycles_per_walk)) == pytest.approx([20])
    assert list(set(frame.ideal_cycles)) == pytest.approx([3980 * M])
    [row] = frame[(frame.scheme == "plain paging") & (frame.configuration == "4K")].itertuples()
    margin = 4.303 * 0.1 / 3**0.5
    assert (row.overhead_low, row.overhead, row.overhead_high) == pytest.approx(
        [2020 / 3980 * n for n in (1 - margin, 1, 1 + margin)], rel=1e-3
    )
    assert (row.source, row.ideal_source) == ("timed", "timed")
    spot = frame[frame.scheme == "spot"].iloc[0]
    assert spot.overhead_low < spot.overhead < spot.overhead_high
    assert "38.1%-63.4%" in report("t", "--timing", "t/timing.json")


def test_a_declined_timing_still_gives_the_time(report):
    noisy = timed("t", (1.5, 3.0, 4.5))
    assert "noise swamps" in report.refusal(noisy)
    frame = tlbtrap.load(noisy, walk_cycles=100)
    assert list(set(frame.ideal_cycles)) == pytest.approx([3900 * M])
    assert set(frame.ideal_source) == {"timed and modelled"}
    assert "noise swamps" in said(frame)


@pytest.mark.parametrize(
    ("differences", "walks"),
    [({}, M), ({"command": "app small"}, 101 * M), ({"stopped": True}, 101 * M)],
)
def test_a_timing_prices_the_trapped_walks_only_if_they_are_of_its_run(differences, walks):
    frame = tlbtrap.load(trapped("a", **differences), timing=timed("t"))
    assert column(frame, "walks", result="a")["plain paging"] == walks


def test_an_emulated_runs_time_is_never_used():
    assert tlbtrap.load(VERSION_1_DETAILS, walk_cycles=30).ideal_cycles.isna().all()


def test_each_program_gets_its_own_counters(report):
    folders = [trapped(name, command=f"/bin/{name} in") for name in ("a", "b", "c")]
    files = [
        counted(f"{n}.txt", 1000 * M + c, c, M, command=f"./{n} in")
        for n, c in (("b", M), ("a", 9 * M))
    ]
    frame = tlbtrap.load(folders, perf=files)
    overheads = [column(frame, "overhead", result=name)["plain paging"] for name in "abc"]
    assert overheads == pytest.approx([0.009, 0.001, float("nan")], nan_ok=True)
    assert "No cost was given for 'c in'" in said(frame)
    stranger = counted("z.txt", 9 * M, M, M, command="z")
    assert "one program at a time" in report.refusal(*folders, "--perf", stranger)


def test_labels_come_from_the_argument_or_the_files_name(report):
    folders = trapped("a"), trapped("b", {"tlb.walks_2m": 1}, thp="madvise")
    for name in ("perf-thp.txt", "x", "y=1"):
        counted(name, 9 * M, M, M)
    rows = report.json(*folders, "--perf", "perf-thp.txt", "4k=x", "2m+2M=y=1")["perf"]
    assert {row["file"]: row["configuration"] for row in rows} == {
        "perf-thp.txt": "THP",
        "x": "4K",
        "y=1": "THP+THP",
    }
    assert "does not say its page size" in report.refusal(*folders, "--perf", "y=1")
    assert "both give the costs" in report.refusal("a", "--perf", "x", "y=1")
    assert "not a configuration" in report.refusal("a", "--perf", "8K=x")


def test_a_cost_for_other_pages_is_not_borrowed():
    frame = tlbtrap.load(trapped("a"), walk_cycles={"THP": 30})
    assert frame.walk_cycles.isna().all()
    assert "it ran with 4K pages" in said(frame)


def test_unsafe_loads_and_the_hypervisors_share(report):
    others = {"instructions": 10_000 * M, "branches": 587 * M, "L1-dcache-loads": 1400 * M}
    native = counted("thp.txt", 10_000 * M, 2025 * M, 25 * M, **others)
    in_guest = {"cycles:G": 11_000 * M, "cycles:H": 1595 * M, "dtlb_load_misses.walk_active:G": M}
    rows = report.json("--perf", native, "THP+shadow=" + counted("s", None, **in_guest))["perf"]
    assert rows[0]["spectre_unsafe_loads"] == pytest.approx(0.0587 * 20 * 0.14)
    assert rows[0]["spot_unsafe_loads"] == pytest.approx(0.0025 * 81 * 0.14)
    assert rows[1]["vmm_overhead"] == pytest.approx(0.2)
    assert rows[1]["excess_time"] == pytest.approx(3025 / 7975)


def later_model(**outcomes):
    counts = {"mine.both": 400, "mine.vmm": 300, "mine.guest": 200, "mine.neither": 100}
    scheme = Scheme("later", "", "removed by a later design", outcomes)
    return trapped("a", counts, models=["later:name=mine"], schemes=(scheme,))


def test_a_later_model_needs_only_its_declaration(report):
    folder = later_model(both="0", vmm="walk_native + 5", guest="walk_native + 1", neither="walk")
    frame = tlbtrap.load(folder, walk_cycles={"4K": 30, "4K+4K": 100})
    assert column(frame, "walk_cycles", configuration="4K+4K")["mine"] == pytest.approx(
        linear.dual_direct(M, 30, 100, 0.4, 0.3, 0.2)
    )
    text = " ".join(report(folder, "--walk-cycles", "30").split())
    assert "40.0%" in text and "mine: removed by a later design" in text
    assert "mine.vmm * (walk_native + 5)" in text
    assert "Outcomes of mine" in report(folder, "--format", "html")


def test_a_cost_may_use_counters():
    frame = tlbtrap.load(later_model(both="walk * neither / tlb.walks"), walk_cycles=30)
    assert column(frame, "walk_cycles")["mine"] == pytest.approx(400_000 * 3)


@pytest.mark.parametrize(
    ("cost", "cause"),
    [
        ("walk_nested", "needs the cost of a 4K+4K walk"),
        ("nothing", "no counter mine.nothing"),
        ("1 / (walk - walk)", "divides by zero"),
        ("1e308 * 1e308", "comes to inf"),
    ],
)
def test_a_cost_that_cannot_be_worked_out_is_left_empty(cost, cause):
    frame = tlbtrap.load(later_model(both=cost), walk_cycles=30)
    assert frame[frame.scheme == "mine"].walk_cycles.isna().all()
    assert cause in said(frame)


@pytest.mark.parametrize(
    "cost", ["open('x', 'w')", "9 ** 9 ** 9", "walk +", "'a' * 3", "1+" * 999 + "1"]
)
def test_a_cost_is_arithmetic_and_nothing_else(report, cost):
    folder = later_model(both="12345")
    file = Path(folder, "result.json")
    file.write_text(file.read_text().replace('"12345"', json.dumps(cost)))
    assert "cost" in report.refusal(folder, "--walk-cycles", "30")


@pytest.mark.parametrize("walks", [None, 1000])
def test_no_trapped_walks_at_all(report, walks):
    rows = report.json(trapped("a", scale=0), "--perf", counted("p", 9 * M, M, walks))["rows"]
    assert [row["walk_cycles"] for row in rows] == [M, None, None, None, None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--walk-cycles 0", "above 0"),
        ("--walk-cycles nan", "takes a number"),
        ("--walk-cycles 1,5", "no commas"),
        ("--walk-cycles 1e999", "at most"),
        ("--walk-cycles 3 --walk-cycles 4", "twice"),
        ("--ideal-cycles 5", "needs the cost of a walk"),
        ("--perf missing.txt", "missing.txt"),
        ("--timing a", "timing.json"),
        ("--by pc --walk-cycles 3", "counts alone"),
    ],
)
def test_bad_options(report, arguments, cause):
    assert cause in report.refusal(trapped("a"), *arguments.split())
