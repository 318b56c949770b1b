"""The fuzz harness for perf's text: its seeds, its words and its checks.

An input is a file, or after a first byte of 0 the choices from which a sound file is printed.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tlbtrap.costs import perf
from tlbtrap.costs.perf import reading, roles
from tlbtrap.errors import TlbtrapError

from . import printing
from .printing import FORMS, Row

DATA = Path(__file__).parent / "data"
MAX_BYTES = 2000
# Each line that is checked costs up to two more readings.
LINES_CHECKED = 2
MARGINS = ("", "> ", "> > ", "# ", "// ", "| ", "0: ", "[{n:5}.000100] ", "12:00:{n:02} ")
EVENTS = ("cycles", "instructions", "dtlb_load_misses.walk_active", "dtlb_walk", "my_alias")
WORDS = [
    *EVENTS,
    *("dtlb_store_misses.walk_active", "dtlb_load_misses_walk_completed", "dTLB-load-misses"),
    *("ept.walk_pending", "ept.walk_cycles", "l2_dtlb_misses", "walk_completed_4k", "msec"),
    *(":u", ":k", ":G", ":H", "cpu_core/", "cpu_atom/", "armv8_pmuv3_0/", "/u", "name="),
    *("<not counted>", "<not supported>", "CPU1", "S0-D0-C1", "summary", "1.000000001", "1E+9"),
    *(" Performance counter stats for '", "':\n", " 1.5 seconds time elapsed\n", "(50.00%)"),
    *("# started on ", "# tlbtrap configuration: ", '"counter-value" : "', '"thread" : "'),
    *(",,", ",9,100.00,,\n", "\n", "\r", "> ", "# ", "\x1b[m", "\u202f", "-12 "),
]

# Written apart from the parser's patterns: a whole number, and then an event that gives a role.
_COUNT = re.compile(
    rb"(?:^|[ >])([1-9])[0-9,]*(?: +|,,|;;)(?:cycles|instructions|dtlb_load_misses\.walk_active)"
    rb'(?:$|[ ,;])|"counter-value" : "([1-9])'
)
# These lines may hold any text: a command, and our own header.
_FREE_TEXT = re.compile(rb"Performance counter stats for|perf.*stat -|tlbtrap")
# These warnings say which rows were left out without giving the line of each.
_OF_SEVERAL_ROWS = re.compile("more than once|last interval|the totals from|lost digits")


def seeds() -> Iterator[bytes]:
    for path in sorted(DATA.rglob("*.*")):
        yield path.read_bytes()
    for number in range(24):
        choices = random.Random(number).randbytes(80)
        yield b"\0" + choices
        yield _sound_file(choices)[0].encode()[:MAX_BYTES]


def check(data: bytes) -> None:
    """Raises unless the input gives a clear error, or a result with no count lost in silence."""
    if data.startswith(b"\0"):
        text, totals = _sound_file(data[1:])
        counts = reading.parse(text.encode(), "perf.txt").counts
        assert {name: count.value for name, count in counts.items()} == totals, text
    elif file := _read(data):
        names = list(file.counts)
        for chosen in ({}, {"walk_cycles": names[1:3], "walks": [names[-1].partition(":")[0]]}):
            found = roles.examine(file, chosen)
            assert {*found.values, *found.missing} == set(perf.ROLES)
            assert all(note.isprintable() for note in found.notes)
        _check_nothing_is_lost(data, file)


def _read(data: bytes) -> perf.PerfFile | None:
    try:
        return reading.parse(data, "perf.txt")
    except TlbtrapError as error:
        assert str(error).startswith("perf.txt: ") and str(error).isprintable()
        return None


def _check_nothing_is_lost(data: bytes, file: perf.PerfFile) -> None:
    """A line is lost if neither its count nor its presence matters, and no warning covers it."""
    if any(map(_OF_SEVERAL_ROWS.search, file.warnings)) or b"\0" in data:
        return
    lines = re.split(rb"\r\r?\n?|\n", data)
    counts = [
        (index, found)
        for index, line in enumerate(lines)
        if (found := _COUNT.search(line)) and not _FREE_TEXT.search(line)
    ]
    for index, found in random.Random(data).sample(counts, min(len(counts), LINES_CHECKED)):
        line, at = lines[index], found.start(found.lastindex)
        other_count = line[:at] + (b"9" if line[at] < ord("5") else b"1") + line[at + 1 :]
        assert _is_warned_of(index + 1, file) or any(
            _read(b"\n".join([*lines[:index], other, *lines[index + 1 :]])) != file
            for other in (other_count, b"")
        ), f"line {index + 1} is lost"


def _is_warned_of(line: int, file: perf.PerfFile) -> bool:
    spans = re.findall(r"line (\d+)(?: to line (\d+))?", " ".join(file.warnings))
    return any(int(first) <= line <= int(last or first) for first, last in spans)


def _sound_file(data: bytes) -> tuple[str, dict[str, int]]:
    """What perf could have printed, and the total of each event."""
    choices = iter(data)

    def pick(options):
        return options[next(choices, 0) % len(options)]

    def name(alphabet):
        return "".join(pick(alphabet) for _ in range(pick(range(1, 16))))

    form, margin, places = pick(FORMS), pick(MARGINS), range(pick((1, 2, 3)))
    threads, cgroups = [None], [None]
    if kind := pick(("", "threads", "cgroups")):
        anything = [*map(chr, range(32, 127)), "é"]
        if kind == "threads":
            # A line that starts with "# " is a comment, whoever wrote it.
            threads = [f"{name(anything).replace('# ', '#_')}-{5200 + n}" for n in places]
        else:
            cgroups = [f"{name('0123456789abfxyz/._-:@#=+')}{n}".lstrip("#") for n in places]
    rows = [
        Row(event, pick(range(256)) * 997 ** pick(range(5)), thread, cgroup, second)
        for second in pick(([None], [1, 2]))
        for event in EVENTS[: pick(range(1, len(EVENTS) + 1)) if second is None else 2]
        for thread in threads
        for cgroup in cgroups
    ]
    totals = Counter()
    for row in rows:
        totals[row.event] += row.count
    return printing.with_margin(margin, printing.printed(form, rows)), dict(totals)
