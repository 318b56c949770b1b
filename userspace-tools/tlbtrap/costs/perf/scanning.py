"""Finds the rows of one perf run among whatever else a file holds.

Every other line that may hold a count is refused, or named in a warning.
"""

import re
from dataclasses import dataclass, field

from tlbtrap.costs.perf import (
    events,
    header,
    human_form,
    json_form,
    margins,
    numerals,
    rows,
    separated_form,
)
from tlbtrap.costs.perf.rows import Evidence, LineError, Row

MAX_QUOTED_LINES = 3

_COMMENT = "# "
_STARTED = re.compile(r"\s*# started on [\w :]*[\s,;|]*")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}[mK]")
_HAS_VALUE = re.compile(r"[0-9<]")
_STARTS_WITH_VALUE = re.compile(r"\s*(?:-?[0-9]|<not|CPU[0-9]|S[0-9])")
# Quotes from a spreadsheet or from Markdown are dropped, because the patterns do not need them.
_QUOTES = str.maketrans("", "", '"`')


@dataclass
class Scan:
    rows: list[Row] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)  # the fields of our own header
    command: str | None = None
    points: set[str] = field(default_factory=set)  # the decimal marks in use
    # Whether the run's opening line is there, so that a second run would show.
    delimited: bool = False
    warnings: list[str] = field(default_factory=list)


def scan(text: str) -> Scan:
    lines = _COLOUR.sub("", re.sub(r"\r\r?\n?", "\n", text)).split("\n")
    return _Scanner(margins.removed(lines, _is_perfs)).run()


def _is_perfs(text: str) -> bool:
    """Whether a line, taken by itself, is a row or the end of the rows."""
    if json_form.COUNT_KEY in text:
        return text.lstrip().startswith(("{", json_form.COUNT_KEY))
    text = text.translate(_QUOTES)
    return not text.startswith(_COMMENT) and bool(
        human_form.FOOTER.fullmatch(text)
        or separated_form.Parser().parse(0, text)
        or human_form.parse(0, text, titled=False)
    )


def _has_another_count(text: str, event: str) -> bool:
    """Whether a line holds a second count, as when a mail program has joined two rows."""
    counted = events.counted_in(text)
    return len(counted) > 1 or any(name not in event for name in counted)


class _Scanner:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._scan = Scan()
        self._separated = separated_form.Parser()
        self._openings: set[str] = set()
        self._title = 0  # the number of the title's last line
        self._footer = 0  # the number of the line with the elapsed time
        # The lines that may hold a number but are not surely rows, by line number.
        self._others: dict[int, str] = {}

    @property
    def _titled(self) -> bool:
        """Whether the scan is between the title and the elapsed time."""
        return self._title > self._footer

    def run(self) -> Scan:
        found = self._scan
        uncommented = ("" if text.startswith(_COMMENT) else text for text in self._lines)
        objects = json_form.parse("\n".join(uncommented))
        for line, text in enumerate(self._lines, start=1):
            if line <= self._title:
                self._others[line] = text
            elif text and line not in objects.lines:
                self._take(line, text)
        found.rows += objects.rows
        for line in objects.damaged:
            self._reject(line)
        self._keep_perfs_rows()
        if not found.rows:
            self._explain_no_rows()
            return found
        self._check_other_lines()
        if self._titled:
            self._note_missing_end()
        found.delimited = bool(self._openings)
        found.points.update(*(numerals.decimal_marks(row.running) for row in found.rows))
        return found

    def _open(self, opening: str, line: int) -> None:
        """Note a line that opens a run, and refuse a second run.

        Only a title may come after rows, and only after the rows of intervals, whose summary it
        heads.
        """
        last = self._scan.rows[-1] if self._scan.rows else None
        late = last is not None and last.evidence is Evidence.SURE
        if opening in self._openings or (
            late and last and not (opening == human_form.TITLE and last.time)
        ):
            raise rows.several_runs(line)
        self._openings.add(opening)

    def _take(self, line: int, text: str) -> None:
        try:
            own = header.parse_line(text)
        except ValueError as error:
            raise LineError(line, str(error)) from None
        if own:
            if own[0] == header.VERSION_KEY:
                self._open(header.VERSION_KEY, line)
            self._scan.fields[own[0]] = own[1]
        elif human_form.TITLE in text and not text.startswith("#"):
            self._open(human_form.TITLE, line)
            self._scan.command, last = human_form.parse_title(self._lines, line - 1)
            self._title = last + 1
            self._others[line] = text.partition(human_form.TITLE)[0]
        elif len(text) > rows.MAX_LENGTH:
            self._others[line] = text
        elif _HAS_VALUE.search(text):
            self._take_unquoted(line, text.translate(_QUOTES))

    def _take_unquoted(self, line: int, text: str) -> None:
        found = self._scan
        if _STARTED.fullmatch(text):
            self._open("started", line)
        elif footer := human_form.FOOTER.fullmatch(text):
            if self._titled or (found.rows and found.rows[-1].evidence >= Evidence.LIKELY):
                found.points |= numerals.decimal_marks(footer[1])
                self._footer = line if self._titled else self._footer or line
        elif row := self._parse(line, text):
            if self._footer > self._title and row.evidence is Evidence.SURE:
                raise rows.several_runs(line)
            if _has_another_count(text, row.event):
                raise LineError(line, "this line holds several counts; give each row its own line")
            found.rows.append(row)
            if row.evidence is not Evidence.SURE:
                self._others[line] = text
        elif human_form.is_remark(text) and not events.counted_in(text):
            if found.rows and not found.rows[-1].running:
                # For an event with several metrics, perf prints the running share after
                # the last metric.
                found.rows[-1].running = human_form.running(text)
        else:
            self._others[line] = text

    def _parse(self, line: int, text: str) -> Row | None:
        if text.startswith(_COMMENT):
            return None
        if self._titled:
            return human_form.parse(line, text, titled=True)
        separated = self._separated.parse(line, text)
        if separated and separated.evidence is Evidence.SURE:
            return separated
        human = human_form.parse(line, text, titled=False)
        return human if human and (human.time or not separated) else separated

    def _reject(self, line: int) -> None:
        if line < len(self._lines):
            raise rows.damaged(line, self._lines[line - 1])
        self._scan.warnings.append(f"line {line} is cut short, and is left out")

    def _keep_perfs_rows(self) -> None:
        """Keep only the rows that perf most likely wrote.

        A line such as '100 iterations' counts as a row only in a file with no surer rows.
        """
        found = self._scan
        best = max(found.rows, key=lambda row: row.evidence, default=None)
        if best is None or best.evidence is Evidence.POSSIBLE:
            found.rows = []
            return
        if best.evidence is Evidence.SURE:
            kept = (row for row in found.rows if row.evidence is Evidence.SURE)
        else:
            kept = (row for row in found.rows if row.form == best.form)
            if found.rows[-1].line == len(self._lines):
                found.warnings.append("the last line has no end, so its event's name may be cut")
        found.rows = sorted(kept, key=lambda row: row.line)
        for row in found.rows:
            if row.form != found.rows[0].form:
                raise rows.several_runs(row.line)

    def _explain_no_rows(self) -> None:
        for line, text in self._others.items():
            if events.has_count(text):
                raise rows.damaged(line, text)

    def _check_other_lines(self) -> None:
        """Refuse or warn of the lines that are not rows but may hold a count.

        This comes last, because it needs to know what this file's rows look like.
        """
        found = self._scan
        kept = {row.line for row in found.rows}
        left_out = []
        for line, text in self._others.items():
            if line in kept:
                continue
            if self._is_damaged(line, text):
                self._reject(line)
            elif self._may_hold_count(line, text):
                left_out.append(line)
        for line in left_out[:MAX_QUOTED_LINES]:
            has = "names an event" if events.has_count(self._others[line]) else "has a number"
            found.warnings.append(
                f"line {line} {has} but is not a row of this run of perf stat, and is left out: "
                + rows.excerpt(self._others[line])
            )
        if more := left_out[MAX_QUOTED_LINES:]:
            found.warnings.append(
                f"so are {len(more):,} more, from line {more[0]} to line {more[-1]}"
                if more[1:]
                else f"so is line {more[0]}"
            )

    def _is_under_title(self, line: int) -> bool:
        return 0 < self._title < line and (self._titled or line < self._footer)

    def _is_damaged(self, line: int, text: str) -> bool:
        if len(text) > rows.MAX_LENGTH or text.lstrip().startswith("#"):
            return False
        if self._is_under_title(line):
            # If the line with the elapsed time is missing, any text may follow the rows.
            is_perfs = not self._titled or _STARTS_WITH_VALUE.match(text)
            return bool(is_perfs) and (events.has_count(text) or human_form.is_bare_count(text))
        return self._separated.resembles_row(text) or (
            bool(self._scan.rows[0].time) and human_form.resembles_interval(text)
        )

    def _may_hold_count(self, line: int, text: str) -> bool:
        """Whether a line that is not a row may hold a count.

        Among perf's own lines, any number may be a count. Elsewhere the line needs an event's name
        too.
        """
        if len(text) <= rows.MAX_LENGTH and self._separated.is_metric(text):
            return bool(events.counted_in(text))
        first, last = self._scan.rows[0], self._scan.rows[-1]
        if self._is_under_title(line) or first.line < line < last.line:
            return bool(re.search(r"[0-9]|<not", text))
        return events.has_count(text) or (not self._title and bool(_STARTS_WITH_VALUE.match(text)))

    def _note_missing_end(self) -> None:
        found = self._scan
        last = found.rows[-1]
        if (
            last.line == len(self._lines)
            and self._lines[-1].endswith(last.event)
            and not events.parse_name(last.event).is_familiar
        ):
            self._reject(found.rows.pop().line)
        found.warnings.append("perf's closing line of elapsed time is absent, so rows may be too")
