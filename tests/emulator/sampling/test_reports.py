"""Every output says that a result is sampled, and gives its intervals."""

import json
import re
from dataclasses import replace

import pytest

import tlbtrap
from tlbtrap.commands import make_parser
from tlbtrap.details import Interval, Mapping, Pc, Process
from tlbtrap.measure.request import Request
from tlbtrap.measure.specs import declarations
from tlbtrap.results import result, uncertainty
from tlbtrap.timing import summary, trapped

MODELS = "range spot range_sizes walker:l3_kib=640"
COSTS = "--walk-cycles=50", "--ideal-cycles=1e9"


@pytest.fixture(scope="module")
def sampled(simulate):
    _, [run] = simulate("uniform", 1_500_000, 1, models=MODELS)
    walks = run.counters["tlb.walks"]
    tables = replace(
        run.details,
        processes=[Process(7, 0, "uniform", run.counters)],
        intervals=[Interval(0, 10**9, {"tlb.walks": walks})],
        mappings=[Mapping(7, walks, 0, 1 << 26, "[heap]")],
        pcs=[Pc(7, walks, 0x1000, 0, "[anonymous]")],
    )
    schemes, metrics = declarations("broadwell", MODELS.split())
    return replace(run, details=tables, schemes=schemes, metrics=metrics)


@pytest.fixture
def report(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")

    def run(one, *options):
        if not (tmp_path / "out").exists():
            result.save(one, tmp_path / "out")
        args = make_parser().parse_args(["report", str(tmp_path / "out"), *map(str, options)])
        assert args.verb_main(args) == 0
        return capfd.readouterr().out

    return run


def test_a_result_keeps_its_deviations(sampled, tmp_path):
    result.save(sampled, tmp_path)
    assert result.load(tmp_path).details.deviations == sampled.details.deviations != {}


def test_each_table_has_margins(sampled, report):
    tables = report(sampled, *COSTS)
    low, high = uncertainty.bounds(sampled.counters, "tlb.walks")
    shown = re.search(r"sampled +1,3\d0,000 ±([\d.]+)% +\d+\.\d% ±\d\.\d", tables)
    assert float(shown[1]) == pytest.approx(100 * (high - low) / (high + low), abs=0.1)
    assert f"95% interval is {low:,} to {high:,}" in " ".join(tables.split())
    for row in (r"4K .*6\.\d\d% ±0\.\d\d", r"mean cycles of a walk +[\d.]+ ±", r"PL1 .*% ±"):
        assert re.search(row, tables), row


@pytest.mark.parametrize("kind", ["process", "interval", "mapping", "pc"])
def test_each_breakdown_says_so(sampled, report, kind):
    shown = report(sampled, "--by", kind)
    assert re.search(r"Sampled: all rows add up to [\d,]+ ±", shown)
    assert f"{sampled.counters['tlb.walks']:,}" not in shown
    row = json.loads(report(sampled, "--by", kind, "--format=json"))["rows"][0]
    assert row["counts"] == "sampled" and row["all_walks_low"] < row["all_walks_high"]


def test_each_row_of_an_export_has_intervals_around_its_figures(sampled, tmp_path):
    result.save(sampled, tmp_path)
    rows = tlbtrap.load(tmp_path, walk_cycles=50, ideal_cycles=1e9)
    assert set(rows.counts) == {"sampled"}
    for name in ("trapped_walks", "walk_cycles", "overhead"):
        assert ((rows[f"{name}_low"] < rows[name]) & (rows[name] < rows[f"{name}_high"])).all()
    plain, in_range = rows.iloc[0], rows.iloc[1]
    assert plain.walk_cycles_high == pytest.approx(50 * plain.trapped_walks_high, abs=200)
    assert in_range.share_saved_low < in_range.share_saved < in_range.share_saved_high


def test_each_chart_of_walks_says_so(sampled, report, tmp_path):
    report(sampled, *COSTS, "--figures", tmp_path / "figures")
    charts = {path.stem: path.read_text() for path in (tmp_path / "figures").glob("*.svg")}
    assert {"overhead", "outcomes-spot", "by-entries", "vmas-1", "pcs-1"} <= charts.keys()
    for name, svg in charts.items():
        assert re.search("sampled.*95% interval", svg), name


def test_too_few_bursts_give_no_interval(sampled, report):
    few = replace(sampled, counters=sampled.counters | {"sample.bursts": 3})
    tables = report(few, *COSTS)
    assert "too few" in tables and "±?" in tables and not re.search(r"±\d", tables)
    assert re.fullmatch(r"1,3\d0,000 ±\?, sampled", summary._walks(trapped.summary(few)))


@pytest.mark.parametrize(
    ("options", "spec"),
    [
        ([], None),
        (["--sample"], "bursts:error=4,seed=1,warm_up=3072"),
        (["--sample-error", "1,5 %"], "bursts:error=1.5,seed=1,warm_up=3072"),
        (["--sample-seed=9", "--model=walker"], "bursts:error=4,seed=9,warm_up=112993"),
        (["--sample", "--tlb=zen4"], "bursts:error=4,seed=1,warm_up=6144"),
    ],
)
def test_the_spec_is_spelt_out_with_the_warm_up_that_the_models_need(options, spec):
    args = make_parser().parse_args(["run", "-o", "out", *options, "--", "true"])
    trap = Request.from_args(args)
    assert trap.sample == spec
    pairs = spec.partition(":")[2].split(",") if spec else []
    expected = ["--sample"] * bool(spec) + [f"--sample-{one.replace('_', '-')}" for one in pairs]
    assert trap.arguments(["sample"]) == expected


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--sample", "--engine=fast"], "need the precise engine"),
        (["--sample-error=0.01"], "least error is 0.1"),
        (["--sample-error=50"], "error"),
        (["--sample", "--model=spot:name=sample"], "'sample' is taken"),
        (["--start-after=0"], "--start-after takes seconds"),
        (["--stop-after=0"], "--stop-after takes a number"),
        (["--start-at=main", "--driver=true"], "leave out --start-at"),
    ],
)
def test_bad_options_are_refused_before_the_boot(options, reason):
    args = make_parser().parse_args(["run", "-o", "out", *options, "--", "true"])
    with pytest.raises(tlbtrap.errors.TlbtrapError, match=reason):
        Request.from_args(args)
