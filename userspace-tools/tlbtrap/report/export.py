"""Writes the report as CSV or JSON, for other programs."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

import tlbtrap
from tlbtrap import linear
from tlbtrap.analysis.scan.file import Scans
from tlbtrap.costs import assumed
from tlbtrap.report import model_tables
from tlbtrap.report.contents import Report
from tlbtrap.terminal.text import printable

FORMAT = "tlbtrap-report"
FORMAT_VERSION = 1

_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(frame: pd.DataFrame) -> str:
    cells = frame.astype(object).map(_inert).rename(columns=_inert)
    return cells.to_csv(index=False, lineterminator="\n")


def _inert(value: Any) -> Any:
    """Escape text, so that a spreadsheet will not run it as a formula, nor a terminal obey it."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def report_to_json(report: Report) -> str:
    results = [
        {"result": str(path), "configuration": asdict(one.configuration), "counters": one.counters}
        for path, one in report.results
    ]
    return _document(
        rows=_records(report.schemes),
        perf=_records(report.counted),
        sources=report.sources,
        notes=[*report.notes, *report.caveats()],
        formulas={name: formula._asdict() for name, formula in linear.FORMULAS.items()},
        results=results,
        metrics=[
            {
                "result": str(path),
                "model": name,
                "meaning": metric.meaning,
                "value": value,
                "margin": model_tables.metric_margin(one, name, metric),
                "assumed": assumed.joined(assumed.of_metric(name, metric, one)) or None,
            }
            for path, one in report.results
            for name, metric, value in model_tables.metrics_of(one)
        ],
    )


def breakdown_to_json(frame: pd.DataFrame, kind: str) -> str:
    return _document(by=kind, rows=_records(frame))


def scans_to_csv(scans: Scans) -> str:
    """Returns CSV with a row for each look at memory."""
    rows = [{"scan": str(path), **sample} for path, scan in scans for sample in scan.samples]
    return to_csv(pd.DataFrame(rows).convert_dtypes())


def scans_to_json(scans: Scans) -> str:
    return _document(scans=[{"scan": str(path), **asdict(scan)} for path, scan in scans])


def _document(**content: object) -> str:
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "tlbtrap": tlbtrap.__version__}
    return json.dumps(head | content, indent=2, allow_nan=False) + "\n"


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
