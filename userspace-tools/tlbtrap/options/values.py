"""Parses and checks the kinds of value that several options take, with the C tools' limits."""

import re
from collections.abc import Callable

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

MAX_PID = 2**31 - 1
MIN_INTERVAL_S = 0.001
MAX_SECONDS = 2_000_000
MAX_CHARACTERS = 4096


def check_seconds(flag: str, seconds: float | None, least: float = 0) -> None:
    if seconds is not None and not (seconds > 0 and least <= seconds <= MAX_SECONDS):
        start = f"from {least}" if least else "above 0 and"
        raise TlbtrapError(f"{flag} takes seconds, {start} up to {MAX_SECONDS:,}", status=2)


def check_interval(flag: str, seconds: float | None) -> None:
    check_seconds(flag, seconds, MIN_INTERVAL_S)


def check_length(flag: str, text: str) -> None:
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise TlbtrapError(f"{flag} takes 1 to {MAX_CHARACTERS:,} characters", status=2)


def between(least: int, most: int, words: str) -> Callable[[str, int], None]:
    """Returns a check of a whole number's range. `words` says what the option takes."""

    def check(flag: str, number: int) -> None:
        if not least <= number <= most:
            raise TlbtrapError(f"{flag} takes {words}", status=2)

    return check


def parse_pid(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or not 0 < int(text) <= MAX_PID:
        raise TlbtrapError(f"'{printable(text)}' is not a process ID", status=2)
    return int(text)


def percentage(text: str) -> str:
    """Normalize a percentage, which may have a % sign and either decimal mark."""
    number = text.strip().removesuffix("%").strip().replace(",", ".")
    return f"{float(number):.9f}".rstrip("0").rstrip(".")
