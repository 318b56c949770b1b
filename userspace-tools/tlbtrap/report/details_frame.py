"""Builds a DataFrame of the results' counts by process, interval, mapping or PC."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tlbtrap.report import breakdown
from tlbtrap.results import uncertainty
from tlbtrap.results.result import Result


def build(sources: Sequence[tuple[Path, Result]], kind: str) -> pd.DataFrame:
    listed = []
    for path, result in sources:
        breakdown.check(path, result, kind)
        listed += [{"result": str(path)} | row | _sampling(result) for row in _rows(result, kind)]
    names = dict.fromkeys(name for row in listed for name in row)
    return pd.DataFrame({name: _column([row.get(name) for row in listed]) for name in names})


def _sampling(result: Result) -> dict[str, Any]:
    """Returns the columns that mark a sampled result's rows, with its total walks' interval."""
    if not uncertainty.is_estimated(result):
        return {}
    low, high = uncertainty.bounds(result.counters, "tlb.walks") or (None, None)
    return {"counts": "sampled", "all_walks_low": low, "all_walks_high": high}


def _column(values: list[Any]) -> "pd.Series[Any]":
    """Returns a column with nullable integers, so that no count or address becomes a float."""
    fit = all(value is None or (type(value) is int and abs(value) < 2**63) for value in values)
    return pd.Series(values, dtype="Int64" if fit else object)


def _rows(result: Result, kind: str) -> list[dict[str, Any]]:
    details = result.details
    others = {"name": breakdown.OTHERS}
    match kind:
        case "process":
            rest = [others | details.other_processes] if details.other_processes else []
            return [*map(_flat, details.processes), *rest]
        case "interval":
            return list(map(_flat, details.intervals))
        case "mapping":
            return [*map(_flat, details.mappings), others | {"walks": details.other_mappings}]
    return [*map(_flat, details.pcs), others | {"walks": details.other_pcs}]


def _flat(row: object) -> dict[str, Any]:
    values = dict(vars(row))
    counters: dict[str, Any] = values.pop("counters", {})
    return values | counters
