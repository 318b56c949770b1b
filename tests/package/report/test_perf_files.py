"""The report from perf's files: their labels, and counts that cover different things."""

from pathlib import Path

import pytest

import tlbtrap
from package.costs.perf.support import DATA
from package.report.samples import M, counted, trapped

CASES = DATA / "cases"
GUEST = {"cycles:G": 9 * M, "dtlb_load_misses.walk_active:G": M}


def labels(report, *arguments):
    return [row["configuration"] for row in report.json(*arguments)["perf"]]


def named(name):
    Path(name).parent.mkdir(exist_ok=True)
    return counted(name, 9 * M, M, M)


@pytest.mark.parametrize(
    ("name", "walk_cycles", "overhead"),
    [
        ("j1-per-thread-jvm.txt", None, 10 / 30),
        ("c1-arm-generic-beside-dtlb_walk.csv", 50, 5 / 195),
        ("d1-zen3-by-page-size.txt", 40, 2 / 38),
        ("e1-ocperf-underscores.txt", None, 5 / 45),
    ],
)
def test_files_as_users_have_them(name, walk_cycles, overhead):
    frame = tlbtrap.load(perf=CASES / name, walk_cycles=walk_cycles)
    assert list(frame.overhead) == pytest.approx([overhead])


@pytest.mark.parametrize("label", ["4K+4K", "THP+shadow"])
def test_the_ideal_time_has_no_hypervisor_in_it(report, label):
    document = report.json("--perf", f"{label}={CASES}/n1-guest-and-host-cycles.csv")
    [row], [file] = document["rows"], document["perf"]
    assert (row["ideal_cycles"], row["overhead"]) == (60e9, 0.5)
    assert (file["excess_time"], file["vmm_overhead"]) == pytest.approx((0.5, 1 / 6))


def test_a_guests_loads_go_over_its_own_cycles(report):
    others = {"instructions:G": 10 * M, "branches:G": M, "L1-dcache-loads:G": 3 * M}
    file = counted("p", None, **GUEST, **others, **{"cycles:H": 6 * M})
    [row] = report.json("--perf", f"4K+4K={file}")["perf"]
    assert row["spectre_unsafe_loads"] == pytest.approx(0.1 * 20 / 3)


@pytest.mark.parametrize(
    "stores",
    [{"dtlb_store_misses.walk_active": 160 * M}, {"dtlb_store_misses.walk_completed": 4 * M}],
)
def test_a_count_of_loads_alone_is_completed_from_the_other(report, stores):
    document = report.json(trapped("a"), "--perf", counted("p", 1200 * M, 40 * M, M, **stores))
    plain, _, spot, *_ = document["rows"]
    assert (plain["cycles_per_walk"], plain["walks"], plain["overhead"]) == (40, 5 * M, 0.2)
    assert spot["walk_cycles"] == pytest.approx(5 * M * (0.2 * 40 + 0.1 * 60))
    assert document["perf"][0]["cycles_per_walk"] == 40
    assert "loads only" in document["perf"][0]["partial"]


def test_a_cost_with_no_walks_to_price_names_the_cause(report):
    file = counted("p", 9 * M, l1d_tlb=5 * M, **{"dTLB-load-misses": M})
    assert "record dtlb_walk" in report.refusal("--perf", file, "--walk-cycles", 40)


def test_names_that_leave_no_doubt(report):
    names = {
        "4K": "4k.txt no_thp.txt a-NoTHP.csv thp-off.txt thp=never.txt without-thp no_thp/perf.txt",
        "THP": "perf-thp.txt gups_2M.csv thp-always.txt thp-1.txt thp/perf.txt thp/thp.txt",
        "4K+THP": "gups.4K+THP.csv guest-4k+2m.txt",
    }
    results = trapped("a"), trapped("b", thp="always")
    for label, own in names.items():
        for name in own.split():
            assert labels(report, *results, "--perf", named(name)) == [label], name


@pytest.mark.parametrize(
    "name",
    [
        *("hugepages.txt", "no-hugepages.txt", "not_4k.txt", "wo_thp.txt", "thp_0.txt", "1g.txt"),
        *("thp-defrag-off.txt", "thp_madvise.txt", "4k-vs-thp.txt", "4k_4k.txt", "mthp-64k.txt"),
        *("never.txt", "guest-4k.txt", "kvm_thp.txt", "4k-shadow.txt", "vm.txt", "guest/4k.txt"),
        *("thp/4k.txt", "no-thp-off.txt", "thp_deactivated.txt", "thp-inactive", "thp_unset.csv"),
        *("thp-blocked.txt", "thp-turnedoff.txt", "suppressed_thp.txt", "thp_skip.txt"),
        *("thp_baseline.txt", "thp-aus.txt", "baseline_for_thp.txt", "superpages.txt"),
    ],
)
def test_a_label_that_is_not_certain_is_asked_for(report, name):
    assert f"{name} needs a label" in report.refusal(trapped("a"), "--perf", named(name))
    assert labels(report, "--perf", f"THP={name}") == ["THP"]


def test_two_files_with_no_result_to_go_by(report):
    small, huge = CASES / "a1-no_thp.txt", CASES / "a1-hugepages.txt"
    assert "a1-hugepages.txt needs a label" in report.refusal("--perf", small, huge)
    assert "base.txt needs a label" in report.refusal("--perf", named("base.txt"), named("thp"))
    rows = report.json("--perf", small, f"THP={huge}")["rows"]
    overheads = {row["configuration"]: row["overhead"] for row in rows}
    assert overheads == pytest.approx({"4K": 2 / 3, "THP": 1 / 30})


def test_names_that_the_counts_belie(report):
    small, huge = counted("4k.txt", 9 * M, M, M), counted("thp.txt", 9 * M, 4 * M, M)
    assert "4.0 times the walk cycles" in report.refusal("--perf", small, huge)
    assert labels(report, "--perf", f"4K={small}", f"THP={huge}") == ["4K", "THP"]


@pytest.mark.parametrize("argument", ["p", "4k.txt", "4K=p", str(CASES / "b1-guest-4k.csv")])
@pytest.mark.parametrize("with_result", [False, True])
def test_a_guests_events_are_never_native(report, argument, with_result):
    for name in ("p", "4k.txt"):
        counted(name, None, **GUEST)
    message = report.refusal(*[trapped("a")] * with_result, "--perf", argument)
    assert "a guest's (:G)" in message and "--perf 4K+4K=" in message


def test_a_guests_events_take_the_label_of_a_guests_result(report):
    assert labels(report, trapped("a", dimensions=2), "--perf", counted("p", None, **GUEST)) == [
        "4K+4K"
    ]


@pytest.mark.parametrize(
    ("field", "cause"), [("huge-share: 0.000", "not confirm"), ("machine: virtual", "inside a")]
)
def test_a_name_does_not_give_the_label_that_the_recording_withheld(report, field, cause):
    path = Path(named("thp.txt"))
    path.write_text(f"# tlbtrap counters-format: 1\n# tlbtrap {field}\n{path.read_text()}")
    assert cause in report.refusal("--perf", path)
    assert labels(report, "--perf", f"THP={path}") == ["THP"]
