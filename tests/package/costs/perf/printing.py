"""Prints rows as perf stat does, by the formats of tools/perf/util/stat-display.c."""

from typing import NamedTuple

FORMS = ("human", ",", ";", "json")


class Row(NamedTuple):
    event: str
    count: int
    thread: str | None = None  # its name and its ID
    cgroup: str | None = None
    second: int | None = None  # the end of its interval


def printed(form: str, rows: list[Row]) -> str:
    if form == "json":
        return "".join(map(_json, rows))
    if form != "human":
        return "".join(_separated(row, form) for row in rows)
    lines = "".join(map(_human, rows))
    if rows[0].second:
        return f"#           time             counts unit events\n{lines}"
    footer = "       1.002003004 seconds time elapsed"
    return f"\n Performance counter stats for './app':\n\n{lines}\n{footer}\n\n"


def with_margin(margin: str, text: str) -> str:
    """`{n}` in the margin stands for the line's number."""
    lines = enumerate(text.split("\n")[:-1], start=1)
    return "".join(f"{margin.format(n=n)}{line}\n" for n, line in lines)


def _time(row: Row) -> str:
    return f"{row.second:6}.000000001"


def _human(row: Row) -> str:
    line = f"{_time(row)} " if row.second else ""
    if row.thread:
        name, _, tid = row.thread.rpartition("-")
        line += f"{name:>16}-{tid:<7} "
    line += f"{row.count:18,}      {row.event:<32}"
    line += f" {row.cgroup:<16}" if row.cgroup else ""
    return f"{line} #    1.250 M/sec                       (75.00%)\n"


def _separated(row: Row, separator: str) -> str:
    before = filter(None, (row.second and _time(row), row.thread))
    after = [*filter(None, [row.cgroup]), "750000000", "75.00", "1.250", "M/sec"]
    return separator.join([*before, str(row.count), "", row.event, *after]) + "\n"


def _json(row: Row) -> str:
    """perf escapes nothing."""
    return "".join(
        [
            f'{{"interval" : {row.second}.000000001, ' if row.second else "{",
            f'"thread" : "{row.thread}", ' if row.thread else "",
            f'"counter-value" : "{row.count}.000000", "unit" : "", "event" : "{row.event}", ',
            f'"cgroup" : "{row.cgroup}", ' if row.cgroup else "",
            '"event-runtime" : 750000000, "pcnt-running" : 75.00, ',
            '"metric-value" : "1.250000", "metric-unit" : "M/sec"}\n',
        ]
    )
