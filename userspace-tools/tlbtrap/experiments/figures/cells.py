"""Works out a figure's tables from the records of its runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import pandas as pd

from tlbtrap import linear
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue.definitions import Experiment, Label, Labels, Panel
from tlbtrap.experiments.catalogue.records import Findings, Record
from tlbtrap.results import schemes, uncertainty

Tables = Mapping[str, pd.DataFrame]  # by panel

# In a formula, price_SCHEME.OUTCOME is the cost that the model declares for one such walk.
PRICE = "price_"

# A blank among the rows leaves each of these blank.
SUMMARIES: Mapping[str, Callable[["pd.Series[float]"], float]] = {
    "mean": lambda column: column.mean(skipna=False),
    "geometric mean": lambda column: linear.geometric_mean(column.where(column > 0)),
    "median": lambda column: column.median(skipna=False),
    "most": lambda column: column.max(skipna=False),
}


class _NoValueError(ValueError):
    pass


def tables(experiment: Experiment, runs: Sequence[Findings]) -> Tables:
    cells = _Cells(experiment, runs)
    return {panel.name: cells.table(panel) for panel in experiment.panels}


def margins(experiment: Experiment, runs: Sequence[Findings]) -> Tables:
    """Returns half of each cell's 95% interval, or no tables if nothing was sampled.

    Replays of one recording err together, and so each column of deviations moves all at once.
    """
    sampled = [one for run in runs for one in run.records if one.values.get(uncertainty.BURSTS)]
    if not sampled:
        return {}

    def moved_by(column: int) -> Tables:
        moved = [replace(run, records=[_moved(one, column) for one in run.records]) for run in runs]
        return tables(experiment, moved)

    columns = max((len(row) for one in sampled for row in one.deviations.values()), default=0)
    usual, others = tables(experiment, runs), list(map(moved_by, range(columns)))
    # The largest t is the cautious one. It belongs to the record with the fewest bursts.
    t = max(one.values["sample.t_percent"] for one in sampled) / 100
    return {
        panel.name: t * _root_of_squares(panel, usual[panel.name], [o[panel.name] for o in others])
        for panel in experiment.panels
    }


def _moved(record: Record, column: int) -> Record:
    """Counts that have no sound interval become NaN, and so does each margin that uses them."""
    values = record.values
    is_vague = uncertainty.has_too_few_bursts(values) or uncertainty.has_lost_walks(values)
    changed = {
        key: math.nan if is_vague else record.values.get(key, 0) + row[column]
        for key, row in record.deviations.items()
    }
    return replace(record, values={**record.values, **changed})


def _root_of_squares(
    panel: Panel, usual: pd.DataFrame, others: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    total = with_summary(panel, usual) * 0
    for other in others:
        total += (with_summary(panel, other) - with_summary(panel, usual)) ** 2
    return total**0.5


def with_summary(panel: Panel, table: pd.DataFrame) -> pd.DataFrame:
    if panel.by != "workload":
        return table
    summary = table.apply(SUMMARIES[panel.summary]).to_frame(panel.summary).T
    return pd.concat([table, summary]).rename_axis(panel.by)


class _Cells:
    def __init__(self, experiment: Experiment, runs: Sequence[Findings]) -> None:
        self._experiment = experiment
        self._records = [record for run in runs for record in run.records]
        self._costs = {scheme: cost for run in runs for scheme, cost in run.costs.items()}

    def table(self, panel: Panel) -> pd.DataFrame:
        labels = (one.labels[panel.by] for one in self._records if panel.by in one.labels)
        rows = list(panel.rows or dict.fromkeys(labels))
        columns = {
            name: [self._cell({**panel.where, panel.by: row, **series}, panel.gaps) for row in rows]
            for name, series in panel.series.items()
        }
        return pd.DataFrame(columns, pd.Index(list(map(str, rows)), name=panel.by))

    def _cell(self, where: dict[str, Label], may_be_blank: bool) -> float:
        formula = str(where.pop("value")).format(**where)
        try:
            return schemes.evaluate(formula, partial(self._look_up, where))
        except ZeroDivisionError:
            return math.nan
        except ValueError as error:
            if may_be_blank and isinstance(error, _NoValueError):
                return math.nan
            raise TlbtrapError(f"{self._experiment.name}: {error}, at {where}") from None

    def _look_up(self, where: Labels, name: str) -> float:
        head, _, tail = name.partition(".")
        if name in self._experiment.formulas:
            return schemes.evaluate(self._experiment.formulas[name], partial(self._look_up, where))
        if head in self._experiment.references:
            return self._look_up({**where, **self._experiment.references[head]}, tail)
        if head == "cycles" and tail in self._costs:
            return sum(self._cycles(where, *outcome) for outcome in self._costs[tail].items())
        if head.startswith(PRICE):
            for counter, cost in self._costs.get(head.removeprefix(PRICE), {}).items():
                if counter.partition(".")[2] == tail:
                    return self._price(where, counter, cost)
        return self._value(where, name)

    def _cycles(self, where: Labels, counter: str, cost: str) -> float:
        count = self._value(where, counter)
        return count and count * self._price(where, counter, cost)

    def _price(self, where: Labels, counter: str, cost: str) -> float:
        """As in a report, a cost may name a counter of its own model without the prefix."""

        def look_up(name: str) -> float:
            is_own = "." not in name and name not in self._experiment.formulas
            return self._look_up(where, f"{counter.partition('.')[0]}.{name}" if is_own else name)

        return schemes.evaluate(cost, look_up)

    def _value(self, where: Labels, name: str) -> float:
        """A record that lacks a label holds for every value of it."""
        found = [
            one
            for one in self._records
            if name in one.values and all(one.labels.get(k, v) == v for k, v in where.items())
        ]
        if not found:
            raise _NoValueError(f"no run has {name}")
        pools: dict[tuple[Label | None, ...], Record] = {}
        for one in found:
            first = pools.setdefault(tuple(map(one.labels.get, self._experiment.pooled)), one)
            if abs(first.values[name] - one.values[name]) > 0:
                raise ValueError(f"{name} is both that of {first.labels} and of {one.labels}")
        return fmean(one.values[name] for one in pools.values())
