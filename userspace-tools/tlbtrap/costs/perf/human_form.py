"""Parses the lines that perf stat prints by default."""

import re

from tlbtrap.costs.perf import events, numerals, rows
from tlbtrap.costs.perf.rows import Evidence, Row

FORM = "human"
TITLE = "Performance counter stats for "
FOOTER = re.compile(
    rf"\s*+({numerals.FRACTION})\s+(?:\+-\s+\S+\s+)?seconds\s+(?:time|user|sys)"
    rf"\D*?(?:\( *\+- *{numerals.FRACTION} ?% *\)\D*)?"
)

_TITLE_END = re.compile(r"'(?: \(\d+ runs\))?:?[\s\",;]{0,64}$")
_TITLE_LINES = 500
_NO_COMMAND = re.compile(r"system wide|pipe|(CPU|BPF program)\(s\) .*")

_UNITS = (*rows.SCALED_UNITS, "ns", "us", "ms", "Bytes", "MB")
# An interval's time. It has too few digits to match a Unix time, with which a program's log may
# begin its lines.
_TIME = rf"\d{{1,7}}{numerals.POINT}\d{{9}}"
_PREFIX = (
    rf"(?:(?P<time>{_TIME})\s+)?"
    rf"(?:{rows.place_pattern(r'[ ]+')}\s+)?"
)
# An unknown unit has a single space before it, which tells it from an event with a cgroup.
_ROW = re.compile(
    rf"{_PREFIX}{rows.VALUE}(?:\s+(?P<unit>{'|'.join(_UNITS)})| (?P<rare_unit>[^\s\d]{{1,12}}))?"
    rf"\s+{rows.EVENT}(?:\s+\((?P<old_unit>\w+)\))?(?:\s+(?P<cgroup>[^\s(]\S*))?"
)
_TIMED_COUNT = re.compile(rf"\s*{_TIME}\s+(?:{rows.place_pattern(r'[ ]+')}\s+)?[\d<]")
_BARE_COUNT = re.compile(_PREFIX + rows.VALUE)
_THREADS_COUNT = re.compile(rf"(?:{_TIME}\s+)?{rows.THREAD}\s+{rows.VALUE}\s")
_RUNNING = re.compile(rf"[(\[](?:scaled from)? *({numerals.FRACTION}) ?%[)\]]")
_REMARK = re.compile(r"(?<!\S)(?:#|\( *(?:\+-|scaled|\d)|\[ *\d)")
_METRIC = rf"#\s*-?(?:\d+{numerals.POINT}\d\d?|nan|inf|\d+\s+\w+ /)[\s%]"
# A line with no count: a further metric of the row above, the first metric of a group, or the noise
# and running share of the row above.
_ONLY_REMARK = re.compile(
    rf"{_PREFIX}(?:(?:[A-Z]\w{{0,64}}(?: \(\w+\))?\s+)?(?P<metric>#.*)"
    rf"|(?:[(\[][a-z +-]*{numerals.FRACTION} ?% ?[)\]]\s*){{1,2}})"
)
# With --table, the time of each run and its distance from the mean.
_ONE_RUN = re.compile(rf"{numerals.FRACTION}\s+\([+-]{numerals.FRACTION}\)\s+#*")


def parse(line: int, text: str, *, titled: bool) -> Row | None:
    text = _narrowed(text)
    found = _match_row(text, 0)
    # The marks that start a remark may also be in the name of a thread.
    if not (found and events.parse_name(found["event"]).is_familiar) and (
        thread := _THREADS_COUNT.match(text)
    ):
        found = _match_row(text, thread.end()) or found
    if not found:
        return None
    event, unit, cgroup = found["event"], found["unit"] or found["rare_unit"], found["cgroup"]
    if found["rare_unit"] and not cgroup and events.parse_name(unit).is_familiar:
        event, unit, cgroup = unit, "", event
    if titled or found["time"]:
        evidence = Evidence.SURE
    elif found["value"].startswith("<") or events.parse_name(event).is_familiar:
        evidence = Evidence.LIKELY
    else:
        evidence = Evidence.POSSIBLE
    return Row(
        line=line,
        form=FORM,
        evidence=evidence,
        event=event,
        value=found["value"],
        unit=unit or found["old_unit"] or "",
        running=running(text[found.end() :]),
        time=found["time"] or "",
        place=" ".join((found["place"] or "").split()),
        cgroup=cgroup or "",
    )


def _match_row(text: str, start: int) -> re.Match[str] | None:
    """Match a row that ends at the first remark after `start`."""
    remark = _REMARK.search(text, start)
    return _ROW.fullmatch(text[: remark.start()].rstrip() if remark else text)


def resembles_interval(text: str) -> bool:
    return bool(_TIMED_COUNT.match(_narrowed(text)))


def is_bare_count(text: str) -> bool:
    """Whether a line has a count and no event, as when a mail program has wrapped a row."""
    return bool(_BARE_COUNT.fullmatch(_narrowed(text)))


def is_remark(text: str) -> bool:
    """Whether this is one of perf's lines with a figure and no count."""
    is_indented, text = not text.startswith("#"), _narrowed(text)
    if found := _ONLY_REMARK.fullmatch(text):
        # A user may have commented a row out.
        is_metric = bool(re.match(_METRIC, found["metric"] or ""))
        return is_metric or (is_indented and not events.has_count(text))
    return bool(_ONE_RUN.fullmatch(text))


def parse_title(lines: list[str], index: int) -> tuple[str | None, int]:
    """Returns the command, and the index of the title's last line.

    A title can have several lines, because an argument may hold newlines.
    """
    for last in range(index, min(index + _TITLE_LINES, len(lines))):
        if end := _TITLE_END.search(lines[last]):
            title = "\n".join([*lines[index:last], lines[last][: end.start()]])
            subject = title.partition(TITLE)[2]
            named = subject.startswith("'") and not _NO_COMMAND.fullmatch(subject[1:])
            return (subject[1:] or None if named else None), last
    return None, index


def _narrowed(text: str) -> str:
    """Returns the text with wide gaps narrowed, so that no pattern can be slow over them."""
    return re.sub(r"\s{2,}|\t|[\u00a0\u202f](?!\d)", "  ", text.strip())


def running(text: str) -> str:
    found = _RUNNING.search(text)
    return found[1] if found else ""
