"""The rule of tolerance that docs/evaluation.md states, on both sides of each of its edges."""

import math

import pandas as pd
import pytest

from tlbtrap.experiments.catalogue.definitions import Claim, Target
from tlbtrap.experiments.figures.verdicts import check, judge


def tables(*ours):
    return {"p": pd.DataFrame({"ours": ours, "base": 40.0}, [f"w{n}" for n in range(len(ours))])}


@pytest.mark.parametrize(
    ("ours", "claim", "word"),
    [
        (20, {"paper": 10}, "reproduced"),
        (20.1, {"paper": 10}, "differs"),
        (5, {"paper": 10}, "reproduced"),
        (4.9, {"paper": 10}, "differs"),
        (55, {"paper": 50, "unit": "%"}, "reproduced"),
        (55.1, {"paper": 50, "unit": "%"}, "differs"),
        (2.1, {"paper": 1, "unit": "%"}, "differs"),
        (99, {"paper": 99, "bound": "at least"}, "reproduced"),
        (98.9, {"paper": 99, "bound": "at least"}, "differs"),
        (0, {"paper": 4, "bound": "at most"}, "reproduced"),
        (4.1, {"paper": 4, "bound": "at most"}, "differs"),
        (44.1, {"paper": 900, "above": ["p", "w0", "base"]}, "same trend"),
        (43.9, {"paper": 900, "above": ["p", "w0", "base"]}, "differs"),
        (36, {"paper": "less", "below": 40}, "same trend"),
        (37, {"paper": "less", "below": 40}, "differs"),
        (10, {"paper": 10, "cycles": True}, "needs hardware"),
        (math.nan, {"paper": 4, "bound": "at most", "below": 40}, "differs"),
    ],
)
def test_verdict(ours, claim, word):
    assert judge(Claim("what", cell=["p", "w0", "ours"], **claim), tables(ours)).word == word


@pytest.mark.parametrize(("row", "expected"), [("mean", 4), ("median", 2), ("most", 9), ("w0", 1)])
def test_a_claim_may_be_of_all_the_rows(row, expected):
    assert judge(Claim("what", 1, ["p", row, "ours"]), tables(1, 2, 9)).ours == expected


@pytest.mark.parametrize(("unit", "expected"), [("x", 0.25), ("%", 25)])
def test_a_ratio_is_in_the_unit_of_its_claim(unit, expected):
    claim = Claim("what", 1, ["p", "w0", "ours"], unit, over=["p", "w0", "base"])
    assert judge(claim, tables(10)).ours == expected


@pytest.mark.parametrize(
    ("ours", "target", "word"),
    [
        (27, {"at_most": 27}, "met"),
        (27.1, {"at_most": 27}, "MISSED"),
        (0, {"at_least": 0}, "met"),
        (-1, {"at_least": 0}, "MISSED"),
        (45, {"minus": ["p", "w0", "base"], "at_most": 5}, "met"),
        (46, {"minus": ["p", "w0", "base"], "at_most": 5}, "MISSED"),
        (40.3, {"over": ["p", "w0", "base"], "unit": "%", "at_least": 99, "at_most": 101}, "met"),
        (39, {"over": ["p", "w0", "base"], "unit": "%", "at_least": 99, "at_most": 101}, "MISSED"),
        (math.nan, {"at_most": 27}, "MISSED"),
    ],
)
def test_target(ours, target, word):
    assert check(Target("what", ["p", "w0", "ours"], **target), tables(ours)).word == word
