"""Parses the lines that perf stat -x prints.

perf quotes nothing, and its separator may also stand in an event's name or in a number. So a
line is matched as a whole, and not split.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tlbtrap.costs.perf import events, numerals, rows
from tlbtrap.costs.perf.rows import Evidence, Row

_USUAL_SEPARATORS = (",", ";", "\t", "|")
# Each separator costs a compilation of the patterns, and other text can suggest any
# number of separators.
_MAX_SEPARATORS = 16
# Finds the separator around the running share, which follows the run time and has two decimals.
_AROUND_SHARE = re.compile(rf"\d(\D{{1,8}})\d{{1,3}}{numerals.POINT}\d\d(?=\1|$)")
# An event's run time. A spreadsheet may have grouped its digits, or rounded it.
_RUN_TIME = (
    rf"(?:\d{{1,3}}(?:{numerals.MARK}\d{{3}}){{2,6}}|\d{{1,20}}(?:\.0)?"
    rf"|\d{{1,3}}{numerals.MARK}\d{{3}}|{numerals.SCIENTIFIC})"
)


class _Patterns(NamedTuple):
    current: re.Pattern[str]
    old: re.Pattern[str]  # before Linux 4.1: no running time, and at first no unit
    damaged: list[re.Pattern[str]]  # match enough of a row to rule out the program's own output
    metric: re.Pattern[str]  # a further metric of the row above, or the name of a metric group


class Parser:
    """Parses rows, and learns the separator from the lines that it sees."""

    def __init__(self) -> None:
        self._separators = list(_USUAL_SEPARATORS)
        self._proven: str | None = None

    def parse(self, line: int, text: str) -> Row | None:
        for separator in self._candidates(text):
            patterns = _patterns(separator)
            if found := patterns.current.fullmatch(text):
                self._proven = separator
                return _row(line, separator, found, Evidence.SURE)
            # With a space for a separator, the old layout cannot be told from the human form.
            if separator.strip(" ") and (found := patterns.old.fullmatch(text)):
                likely = found["unit"] == "" or events.parse_name(found["event"]).is_familiar
                return _row(
                    line, separator, found, Evidence.LIKELY if likely else Evidence.POSSIBLE
                )
        return None

    def resembles_row(self, text: str) -> bool:
        signs = _patterns(self._proven).damaged if self._proven else []
        return any(sign.search(text) for sign in signs)

    def is_metric(self, text: str) -> bool:
        return bool(self._proven and _patterns(self._proven).metric.match(text))

    def _candidates(self, text: str) -> Iterator[str]:
        if self._proven:
            yield self._proven
        for separator in _AROUND_SHARE.findall(text)[-1:]:
            if separator not in self._separators and len(self._separators) < _MAX_SEPARATORS:
                self._separators.append(separator)
        for separator in self._separators:
            if separator != self._proven and separator in text:
                yield separator


def _row(line: int, separator: str, found: re.Match[str], evidence: Evidence) -> Row:
    return Row(line=line, form=separator, evidence=evidence, **found.groupdict(""))


@cache
def _patterns(separator: str) -> _Patterns:
    gap = re.escape(separator)
    if " " not in separator:
        gap = f" {{0,32}}{gap} {{0,32}}"
    point = r"\." if separator == "," else numerals.POINT
    unit = rf"(?P<unit>(?:(?!{re.escape(separator)})[A-Za-z%/]){{0,12}})"
    prefix = (
        rf"\s{{0,32}}(?:(?P<time>\d{{1,7}}{point}\d{{4,9}}|{rows.SUMMARY}){gap})?"
        rf"(?:{rows.place_pattern(gap)}{gap})?"
    )
    count = rf"(?:{gap})?{prefix}{rows.VALUE}{gap}"
    # A cgroup may have any name, so the row is tried without one first.
    name = rf"(?P<cgroup>(?:(?!{gap}).){{0,512}}+)"
    cgroup = rf"(?:{gap}{name})??"
    # In the old layout, digits alone would more likely be the run time of a row that was cut.
    old_cgroup = rf"(?:{gap}(?=[\d.-]{{0,64}}[A-Za-z_/]){name})??"
    variance = rf"(?:{gap}{numerals.FRACTION} ?%)?"
    share = rf"(?P<running>\d{{1,3}}(?:{numerals.POINT}\d\d?)?)%?"
    running = f"{gap}{_RUN_TIME}{gap}{share}"
    field = rf"(?:(?!{gap}).){{0,64}}"
    ending = rf"{gap}\d+{gap}\d+{numerals.POINT}\d\d"
    signs = [
        rf"\S{gap}(?:msec)?{gap}[^\W\d].*{ending}",
        rf"^{count}{field}{gap}\W{{0,4}}[^\W\d].*{ending}",
    ]
    if separator.strip():  # runs of spaces are too common to be taken for an empty unit
        signs.append(rf"^{count}(?:msec)?{gap}[^\W\d]")
    return _Patterns(
        re.compile(rf"{count}{unit}{gap}{rows.EVENT}{cgroup}{variance}{running}(?:{gap}.*| *)"),
        re.compile(
            rf"{count}(?:{unit}{gap})?{rows.EVENT}{old_cgroup}{variance}(?:{gap}){{0,8}}+ *"
        ),
        [re.compile(sign) for sign in signs],
        re.compile(
            rf"{prefix}(?:(?:{gap}){{2,8}}+-?(?:\d+{numerals.POINT}\d{{1,3}}|nan|inf){gap}"
            rf"|(?:{gap})?\d+{gap}\d+{numerals.POINT}\d\d(?:{gap}){{3}})"
        ),
    )
