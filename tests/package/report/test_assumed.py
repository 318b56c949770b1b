"""Each assumed cost is shown beside the figures that rest on it, in every output."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest

from package.analysis.agile.support import compare, run_of
from package.report.samples import M, counted, trapped
from package.report.test_virtualized import DIRECT, WALKS, made, native, saved, text_of
from tlbtrap.analysis.agile import designs
from tlbtrap.costs import inputs
from tlbtrap.report.contents import build
from tlbtrap.report.page import charts
from tlbtrap.results import result

EXIT = "3,500 cycles for each exit"
ACCESS = "25 cycles for each access, to choose the mode"


@pytest.fixture
def agile():
    comparison = compare(run_of([], 0.5), [0.25] * WALKS, exit_cycles=3500, access_cycles=25)
    how = {"exit_cycles": 3500, "access_cycles": 25}
    result.save(designs.added_to(made(), comparison, how), Path("run"))
    costs = {"4K+4K": 80_000, "4K+shadow": 30_000}
    files = [f"{label}={counted(f'p{n}', M, n, WALKS)}" for label, n in costs.items()]
    return "run", "--perf", *files


def by_scheme(rows):
    return {row["scheme"]: row["assumed"] for row in rows if row["result"] in ("run", "a")}


def test_exits_at_a_measured_cost_of_a_walk(report, agile):
    in_json = by_scheme(report.json(*agile)["rows"])
    in_csv = by_scheme(csv.DictReader(io.StringIO(report(*agile, "--format", "csv"))))
    assert in_csv == {scheme: costs or "" for scheme, costs in in_json.items()}
    assert in_json.pop("plain paging") is None
    for scheme, costs in in_json.items():
        assert costs == (f"{EXIT}; {ACCESS}" if scheme.startswith(("shsp", "agile_late")) else EXIT)


@pytest.mark.parametrize("form", ["table", "html"])
def test_they_follow_the_table_of_overheads(report, agile, form, monkeypatch):
    monkeypatch.setattr(charts, "comparisons", lambda _: [])
    before, _, _ = text_of(report, form, *agile).partition("Every scheme's outcomes")
    assert f"agile_late, agile_late vmm: {EXIT}" in before


def test_the_table_of_modes_calls_nothing_measured(report, agile):
    text = text_of(report, "table", "run").partition("design shadow L4")[2]
    assert "measured" not in text.lower()
    assert f"shadow, agile, agile_period, agile_plain: {EXIT}" in text
    assert f"shsp, agile_late: {EXIT}; {ACCESS}" in text


def test_a_provenance_of_any_shape(report, agile):
    one = result.load(Path("run"))
    for n, how in enumerate((None, [1], {"exit_cycles": "x", "access_cycles": 10**400})):
        result.save(replace(one, provenance={"agile": how}), Path(f"r{n}"))
        assert report.json(f"r{n}")["rows"][1]["assumed"] == EXIT


def test_penalties_and_costs_that_stand_in(report):
    rows = report.json(trapped("a", thp="always"), "--perf", counted("p", 9 * M, M, M))["rows"]
    assert by_scheme(rows) == {
        "plain paging": None,
        "range": None,
        "spot": "20 cycles for each spot.mispredicted",
        "segment real": "a THP walk's cost for each 4K walk",
        "segment ideal": "a THP walk's cost for each 4K walk",
    }


def test_given_costs_and_a_segments_checks(report):
    costs = "--walk-cycles", "4K=30", "--walk-cycles", "4K+4K=80"
    found = by_scheme(report.json(saved("run", ["direct"], DIRECT), *costs)["rows"])
    assert found["plain paging"] == "80 cycles for each 4K+4K walk"
    assert set(found["direct dual"].split("; ")) == {
        "5 cycles for each direct.vmm_only",
        "1 cycle for each direct.guest_only",
        "30 cycles for each 4K walk",
        "80 cycles for each 4K+4K walk",
    }


def test_the_page_walkers_latencies(report):
    document = report.json(native("run", 25))
    [metric] = [one for one in document["metrics"] if one["value"] == 25]
    assert "memory_cycles=" in metric["assumed"]
    assert set(by_scheme(document["rows"]).values()) == {metric["assumed"]}
    assert text_of(report, "table", "run").count(metric["assumed"]) == 2


def test_a_chart_has_them_in_it():
    given = inputs.read([trapped("a")], perf_files=[("4K", counted("p", 9 * M, M, M))])
    footnote = charts.comparisons(build(given))[0].draw().get_supxlabel()
    assert footnote == "Assumed costs:\n  spot: 20 cycles for each spot.mispredicted"
