"""Judges our figure against a paper's, by one rule of tolerance, or against our own target."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue.definitions import Claim, Label, Target
from tlbtrap.experiments.figures.cells import SUMMARIES, Tables
from tlbtrap.terminal.text import printable

FACTOR = 2
POINTS = 5
# A figure shows a trend only if it is beyond its baseline by this factor.
MARGIN = 1.1


class Verdict(NamedTuple):
    ours: float
    baseline: float | None
    word: str


def judge(claim: Claim, tables: Tables) -> Verdict:
    ours = _ours(claim, tables)
    limit = claim.below if claim.above is None else claim.above
    baseline = limit if limit is None or isinstance(limit, int | float) else value_at(limit, tables)

    if claim.cycles:
        word = "needs hardware"
    elif _agrees(claim, ours):
        word = "reproduced"
    elif baseline is not None and _is_beyond(ours, baseline, claim.above is not None):
        word = "same trend"
    else:
        word = "differs"
    return Verdict(ours, baseline, word)


def check(target: Target, tables: Tables) -> Verdict:
    ours = _ours(target, tables) - (value_at(target.minus, tables) if target.minus else 0)
    least = -math.inf if target.at_least is None else target.at_least
    most = math.inf if target.at_most is None else target.at_most
    return Verdict(ours, None, "met" if least <= ours <= most else "MISSED")


def _ours(about: Claim | Target, tables: Tables) -> float:
    ours = value_at(about.cell, tables)
    if about.over:
        ours *= (100 if about.unit == "%" else 1) / (value_at(about.over, tables) or math.nan)
    return ours


def _agrees(claim: Claim, ours: float) -> bool:
    if isinstance(claim.paper, str):
        return False
    if claim.bound:
        return {"at least": ours >= claim.paper, "at most": ours <= claim.paper}[claim.bound]
    is_near = claim.unit != "%" or abs(ours - claim.paper) <= POINTS
    return is_near and claim.paper / FACTOR <= ours <= claim.paper * FACTOR


def _is_beyond(ours: float, baseline: float, upwards: bool) -> bool:
    return ours > baseline * MARGIN if upwards else ours * MARGIN < baseline


def value_at(address: Sequence[Label], tables: Tables) -> float:
    panel, row, series = map(str, address)
    try:
        column = tables[panel][series]
        return float(SUMMARIES[row](column) if row in SUMMARIES else column[row])
    except KeyError as error:
        raise TlbtrapError(printable(f"the cell {list(address)}: there is no {error}")) from None
