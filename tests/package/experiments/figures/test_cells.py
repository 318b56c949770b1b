"""From a figure's definition and its runs' records to its tables, on cases worked by hand."""

import math
import re

import pytest

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.catalogue.records import Findings, Record
from tlbtrap.experiments.figures import cells, outputs

FORMULAS = '[formulas]\nwalk = "walker.cycles / tlb.walks"\n'


@pytest.fixture
def table(tmp_path):
    """The one table of a figure with these lines."""

    def work_out(runs, panel, figure=""):
        (tmp_path / "formulas.toml").write_text(FORMULAS)
        (tmp_path / "paper.toml").write_text(
            f'paper = "p"\n[figures.f]\ntitle = "t"\nsource = "s"\nruns = []\n{figure}\n'
            f'[[figures.f.panels]]\nname = "only"\naxis = "a"\n{panel}\n'
        )
        return cells.tables(definitions.experiments(tmp_path)["f"], runs)["only"]

    return work_out


def run(*records, costs=None):
    findings = Findings(costs=costs or {})
    for labels, values in records:
        findings.add(values, **labels)
    return findings


PAGES = run(
    ({"workload": "b", "case": "small"}, {"pages": 100}),
    ({"workload": "b", "case": "huge"}, {"pages": 150}),
    ({"workload": "a", "case": "small"}, {"pages": 10}),
    ({"workload": "a", "case": "huge"}, {"pages": 11}),
)


def test_rows_keep_the_order_of_the_run_and_series_that_of_the_figure(table):
    found = table([PAGES], 'across.case = ["huge", "small"]\nvalue = "2 * pages"')
    assert found.to_dict("split") == {
        "index": ["b", "a"],
        "columns": ["huge", "small"],
        "data": [[300, 200], [22, 20]],
    }


def test_a_reference_is_the_same_row_in_another_case(table):
    panel = 'series.bloat = { case = "huge", value = "pages - base.pages" }'
    found = table([PAGES], panel, 'references.base = { case = "small" }')
    assert found["bloat"].to_dict() == {"b": 50, "a": 1}


def test_a_record_without_a_label_holds_for_all_its_values(table):
    ideal = run(({"workload": "a"}, {"ideal": 2}), ({"workload": "b"}, {"ideal": 50}))
    found = table([PAGES, ideal], 'across.case = ["small", "huge"]\nvalue = "pages / ideal"')
    assert found.to_numpy().tolist() == [[2, 3], [5, 5.5]]


def test_a_pooled_label_is_averaged(table):
    found = table([PAGES], 'by = "case"\nseries.all.value = "pages"', 'pooled = ["workload"]')
    assert found["all"].to_dict() == {"small": 55, "huge": 80.5}


def test_two_records_that_disagree_are_never_averaged_unasked(table):
    with pytest.raises(TlbtrapError, match=r"pages is both that of .*small.* and of .*huge"):
        table([PAGES], 'series.all.value = "pages"')


def test_a_missing_figure_is_named_with_its_cell(table):
    with pytest.raises(TlbtrapError, match=r"no run has pages, at .*giant"):
        table([PAGES], 'across.case = ["giant"]\nvalue = "pages"')


def test_a_panel_with_gaps_leaves_a_missing_figure_blank_but_no_ambiguous_one(table):
    found = table([PAGES], 'gaps = true\nacross.case = ["giant", "small"]\nvalue = "pages"')
    assert found["giant"].isna().all() and list(found["small"]) == [100, 10]
    with pytest.raises(TlbtrapError, match="pages is both"):
        table([PAGES], 'gaps = true\nseries.all.value = "pages"')


@pytest.mark.parametrize(("summary", "expected"), [("median", 2), ("geometric mean", 4)])
def test_a_panel_may_end_in_another_summary_than_the_mean(table, summary, expected):
    counts = run(*(({"workload": str(n)}, {"n": n}) for n in (1, 2, 32)))
    panel = definitions.Panel("only", "a", {}, {}, summary=summary)
    found = cells.with_summary(panel, table([counts], 'series.n.value = "n"'))
    assert found["n"][summary] == pytest.approx(expected)


@pytest.mark.parametrize("value", ["n", "n - 1", "1 / n"])
def test_a_cell_that_is_not_positive_leaves_the_geometric_mean_blank(table, value):
    counts = run(({"workload": "a"}, {"n": 0}), ({"workload": "b"}, {"n": 4}))
    panel = definitions.Panel("only", "a", {}, {}, summary="geometric mean")
    found = cells.with_summary(panel, table([counts], f'series.n.value = "{value}"'))
    assert math.isnan(found["n"]["geometric mean"])


def test_a_formula_can_take_one_outcomes_price_from_its_scheme(table):
    values = {"tlb.walks": 10, "walker.cycles": 500, "m.penalty": 4}
    counts = run(({"workload": "a"}, values), costs={"m_x": {"m.misses": "walk + penalty"}})
    assert table([counts], 'series.m.value = "2 * price_m_x.misses"')["m"]["a"] == 2 * (50 + 4)


def test_a_scheme_costs_its_outcomes_times_their_prices(table):
    values = {"tlb.walks": 10, "walker.cycles": 500, "m.hits": 7, "m.misses": 3, "m.penalty": 4}
    costs = {"m": {"m.hits": "0", "m.misses": "walk + penalty"}}
    found = table([run(({"workload": "a"}, values), costs=costs)], 'series.m.value = "cycles.m"')
    assert found["m"]["a"] == 3 * (50 + 4)


def test_a_share_of_nothing_is_no_figure_and_spoils_the_mean(table):
    counts = run(({"workload": "a"}, {"n": 0}), ({"workload": "b"}, {"n": 4}))
    found = table([counts], 'series.share.value = "1 / n"')
    shares = cells.with_summary(definitions.Panel("only", "a", {}, {}), found)["share"]
    assert math.isnan(shares["a"]) and shares["b"] == 0.25 and math.isnan(shares["mean"])


def sampled(workload, walks, deviations, bursts=20):
    values = {"tlb.walks": walks, "sample.bursts": bursts, "sample.t_percent": 200}
    return Record({"workload": workload, "case": "x"}, values, {"tlb.walks": deviations})


def test_a_sampled_figure_has_intervals_in_each_of_its_files(table, tmp_path):
    found = Findings([sampled("a", 100, [3, -4]), sampled("b", 300, [3, 4])])
    table([found], 'across.case = ["x"]\nvalue = "10 * tlb.walks"')
    experiment = definitions.experiments(tmp_path)["f"]

    def files():
        parts = cells.tables(experiment, [found]), cells.margins(experiment, [found])
        return outputs.files(experiment, *parts)

    made = files()
    assert re.findall(r"[\d,]+ ±[\d.]+", made["md"].decode()) == [
        *("1,000 ±100", "3,000 ±100", "2,000 ±60")
    ]
    assert re.search(rb"a,x,1000(.0)?,sampled,900(.0)?,1100", made["csv"])
    assert b"sampled, with 95% intervals" in made["svg"]

    found.records[1] = sampled("b", 300, [3, 4], bursts=2)
    assert re.findall(r"±\S+ +\|", files()["md"].decode())[1].startswith("±?")
