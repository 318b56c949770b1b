"""Renders the report as one HTML page that needs no other file, no network and no script."""

import shlex
from typing import Any

import jinja2
from markupsafe import Markup

import tlbtrap
from tlbtrap import linear
from tlbtrap.analysis.scan.file import Scans
from tlbtrap.analysis.scan.tables import all_tables
from tlbtrap.report import breakdown, cost_tables
from tlbtrap.report.contents import Report
from tlbtrap.report.page import charts
from tlbtrap.results.result import Result
from tlbtrap.terminal.text import printable

_NO_REPORT: dict[str, Any] = {
    "programs": [],
    "tables": {},
    "assumptions": [],
    "comparisons": [],
    "results": [],
    "formulas": {},
}


def render(report: Report | None, scans: Scans = ()) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = _inline_svg
    return environment.get_template("report.html").render(
        version=tlbtrap.__version__,
        scans=[
            {"path": str(path), "chart": charts.of_scan(n, scan), "tables": all_tables(scan)}
            for n, (path, scan) in enumerate(scans, start=1)
        ],
        **(_of_report(report) if report else _NO_REPORT),
    )


def _of_report(report: Report) -> dict[str, Any]:
    comparisons, named = charts.comparisons(report), charts.names(report)
    return {
        "programs": list(dict.fromkeys(filter(None, report.schemes.program))),
        "tables": cost_tables.all_tables(report),
        "assumptions": cost_tables.assumptions(report.schemes),
        "comparisons": comparisons,
        "results": [
            {"path": str(path), "name": named[str(path)], **_about(number, result)}
            for number, (path, result) in enumerate(report.results, start=1)
        ],
        "formulas": linear.FORMULAS,
    }


def _about(number: int, result: Result) -> dict[str, Any]:
    kinds = {"VMA": "mapping", "PC": "pc"} if breakdown.has_profile(result) else {}
    return {
        "command": shlex.join(result.configuration.command),
        "charts": charts.of_result(number, result),
        "tables": {title: breakdown.KINDS[kind](result, None) for title, kind in kinds.items()},
    }


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str else value


def _inline_svg(chart: charts.Chart) -> Markup:
    """Returns a chart's SVG as markup. That is safe, because matplotlib has escaped its text."""
    svg = chart.render("svg").decode()
    return Markup(svg[svg.index("<svg") :])
