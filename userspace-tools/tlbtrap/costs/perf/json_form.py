"""Parses the objects that perf stat -j prints.

They are often not JSON: numbers have the locale's decimal comma, names are not escaped, and some
versions drop a comma or a brace. So the pairs are picked out one by one.
"""

import re
from typing import NamedTuple

from tlbtrap.costs.perf import events, numerals, rows
from tlbtrap.costs.perf.rows import Evidence, Row

FORM = "json"
COUNT_KEY = '"counter-value"'

_NAMED = (
    r'"thread"\s*:\s*"(?P<thread>.{0,128}?-\d{1,8})"'
    r'|"cgroup"\s*:\s*"(?P<cgroup>.{0,512}?)"(?=\s*(?:,\s*"|\}))'
)
_OBJECT = re.compile(rf"\{{(?:{_NAMED}|[^{{}}])*|{COUNT_KEY}")
_KEY = r'"(?P<key>[\w-]{1,32})"\s*:'
_PAIR = re.compile(
    rf'{_NAMED}|{_KEY}\s*(?:"(?P<string>(?:[^"\\\n]|\\.){{0,512}})"'
    rf"|(?P<number>{numerals.FRACTION})(?=[\s,]|$))"
)
# An object that has lost its closing brace runs on over lines of other kinds.
_OWN_LINE = re.compile(rf"[\s{{,]*+{_KEY}")
_VALUE = re.compile(f"{rows.UNCOUNTED}|{numerals.FRACTION}")
_PLACES = ("cpu", "core", "cache", "cluster", "die", "socket", "node", "thread")


class Objects(NamedTuple):
    rows: list[Row]
    damaged: list[int]  # the lines on which damaged objects start
    lines: set[int]  # every line that holds a part of a row or of a metric


def parse(text: str) -> Objects:
    objects = Objects([], [], set())
    if COUNT_KEY not in text:
        return objects
    # Beside its objects, a line may have a row of another form.
    joined = {n for n, whole in enumerate(text.split("\n"), start=1) if events.counted_in(whole)}
    line, position = 1, 0
    for found in _OBJECT.finditer(text):
        line += text.count("\n", position, found.start())
        position, body = found.start(), found[0]
        if COUNT_KEY in body:
            if row := _row(line, body, is_last=found.end() == len(text)):
                objects.rows.append(row)
            else:
                objects.damaged.append(line)
        elif '"metric' not in body or '"event"' in body:
            continue
        objects.lines.update(
            number
            for number, part in enumerate(body.split("\n"), start=line)
            if _OWN_LINE.match(part) and number not in joined
        )
    return objects


def _row(line: int, body: str, *, is_last: bool) -> Row | None:
    pairs = {
        pair["key"] or pair.lastgroup: pair[pair.lastgroup or 0] for pair in _PAIR.finditer(body)
    }
    value, running = pairs.get("counter-value", ""), pairs.get("pcnt-running", "")
    time = pairs.get("interval", pairs.get("timestamp", ""))
    if not (
        pairs.get("event")
        and body.count(COUNT_KEY) == 1
        and _VALUE.fullmatch(value)
        and all(re.fullmatch(numerals.FRACTION, number) for number in (running, time) if number)
        and (not is_last or "metric-value" in pairs)
    ):
        return None
    return Row(
        line=line,
        form=FORM,
        evidence=Evidence.SURE,
        event=pairs["event"].replace("\\/", "/"),
        value=value,
        unit=pairs.get("unit", ""),
        running=running,
        time=time,
        place=next((pairs[key] for key in _PLACES if key in pairs), ""),
        cgroup=pairs.get("cgroup", ""),
    )
