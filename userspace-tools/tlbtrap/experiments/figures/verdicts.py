"""Sets our figure beside a paper's. One rule of tolerance holds for all."""

import math
from typing import NamedTuple

from tlbtrap.experiments.catalogue.definitions import Address, Claim
from tlbtrap.experiments.figures.cells import Tables

FACTOR = 2
POINTS = 5
# By which a figure must be beyond its baseline to show a trend.
MARGIN = 1.1

_SUMMARIES = {"mean": "mean", "median": "median", "most": "max"}


class Verdict(NamedTuple):
    ours: float
    baseline: float | None
    word: str


def judge(claim: Claim, tables: Tables) -> Verdict:
    ours = _at(claim.cell, tables)
    if claim.over:
        divisor = _at(claim.over, tables) or math.nan
        ours *= (100 if claim.unit == "%" else 1) / divisor
    limit = claim.below if claim.above is None else claim.above
    baseline = limit if limit is None or isinstance(limit, int | float) else _at(limit, tables)

    if claim.cycles:
        word = "needs hardware"
    elif _agrees(claim, ours):
        word = "reproduced"
    elif baseline is not None and _is_beyond(ours, baseline, claim.above is not None):
        word = "same trend"
    else:
        word = "differs"
    return Verdict(ours, baseline, word)


def _agrees(claim: Claim, ours: float) -> bool:
    if isinstance(claim.paper, str):
        return False
    if claim.bound:
        return {"at least": ours >= claim.paper, "at most": ours <= claim.paper}[claim.bound]
    is_near = claim.unit != "%" or abs(ours - claim.paper) <= POINTS
    return is_near and claim.paper / FACTOR <= ours <= claim.paper * FACTOR


def _is_beyond(ours: float, baseline: float, upwards: bool) -> bool:
    return ours > baseline * MARGIN if upwards else ours * MARGIN < baseline


def _at(address: Address, tables: Tables) -> float:
    panel, row, series = map(str, address)
    column = tables[panel][series]
    return float(column.agg(_SUMMARIES[row], skipna=False) if row in _SUMMARIES else column[row])
