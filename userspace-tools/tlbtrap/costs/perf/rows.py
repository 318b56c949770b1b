"""Defines a row, which is one count as perf printed it, and the patterns that all forms share."""

from dataclasses import dataclass
from enum import Enum, IntEnum

from tlbtrap.costs.perf import numerals

# A longer line is not a row, and is never matched against the patterns, which would be slow.
MAX_LENGTH = 1000
SUMMARY = "summary"
SCALED_UNITS = ("msec", "Joules", "MiB")

UNCOUNTED = r"(?i:<not[ \u00a0](?:counted|supported)>)"
VALUE = rf"(?P<value>{UNCOUNTED}|{numerals.COUNT})"
EVENT = (
    r"(?P<event>(?=\d{0,4}[A-Za-z_])[\w.+=@-]{1,128}(?:/[^/]{0,256}/[A-Za-z]{0,8})?"
    r"(?::(?:[A-Za-z_]|0x)[\w.=-]{0,64}){0,6}(?: \[[A-Za-z][\w.-]{0,64}\])?)"
)
_CPU_SET = r"(?:S\d+(?:-(?:D|C|L|ID|CLS)\d+){0,3}|N\d+)"
# A thread: a name of any characters, then its ID. Only the kernel's workers have long names. The
# name must not swallow the time of an interval.
THREAD = r"(?:(?:(?!\s)(?:(?!\d\.\d{9}).){1,32}?)??|\S{33,64}?)-\d{1,8}"


def place_pattern(gap: str) -> str:
    """Returns a pattern for a CPU, a thread, or a core or socket with its number of CPUs."""
    return rf"(?P<place>CPU ?\d+|{_CPU_SET}(?:{gap}\d{{1,4}})?|{THREAD})"


class State(Enum):
    COUNTED = "counted"
    NOT_COUNTED = "not counted"
    NOT_SUPPORTED = "not supported"


class Evidence(IntEnum):
    """How sure it is that perf wrote a line, and not the program that it measured."""

    POSSIBLE = 0
    LIKELY = 1
    SURE = 2


@dataclass(slots=True, kw_only=True)
class Row:
    line: int
    form: str
    evidence: Evidence
    event: str
    value: str  # as printed, because only the whole file tells which mark is the decimal one
    unit: str = ""
    running: str = ""  # the percentage of the time that the event had a counter, as printed
    time: str = ""
    place: str = ""
    cgroup: str = ""

    @property
    def state(self) -> State:
        if not self.value.startswith("<"):
            return State.COUNTED
        return State.NOT_COUNTED if "counted" in self.value.lower() else State.NOT_SUPPORTED

    @property
    def key(self) -> tuple[str, str, str]:
        return self.event, self.place, self.cgroup


class LineError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def several_runs(line: int) -> LineError:
    return LineError(
        line, "a second run of perf starts here; keep one run a file (perf stat -r averages runs)"
    )


def damaged(line: int, text: str) -> LineError:
    return LineError(
        line, f"{excerpt(text)} is not a whole row of perf stat; mend or remove the line"
    )


def excerpt(text: str) -> str:
    return f"'{text.strip()[:120]}'"
