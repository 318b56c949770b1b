"""Parses numbers as perf prints them, in any locale."""

import re
from collections.abc import Set
from decimal import Decimal

DECIMAL_MARKS = ".,\u066b"
# Apostrophes, spaces of every width, and the Arabic thousands mark.
GROUP_MARKS = "'\u2019\u02bc \u00a0\u2009\u202f\u066c"

POINT = f"[{DECIMAL_MARKS}]"
FRACTION = rf"[0-9]{{1,20}}(?:{POINT}[0-9]{{1,20}})?"
MARK = f"[{DECIMAL_MARKS}{GROUP_MARKS}]"
_EXPONENT = r"[eE]\+?[0-9]{1,2}"
SCIENTIFIC = FRACTION + _EXPONENT
COUNT = rf"[0-9]{{1,20}}(?:{MARK}[0-9]{{1,20}}){{0,9}}(?:{_EXPONENT})?"

# Digits grouped in threes, in the Indian way, or in fours as in Taiwan.
_GROUPED = re.compile(
    rf"[1-9]\d{{0,2}}({MARK})(?:\d{{3}}\1)*\d{{3}}"
    rf"|[1-9]\d?({MARK})(?:\d\d\2)+\d{{3}}"
    r"|[1-9]\d{0,3}(?:,\d{4})+"
)
_WITH_DECIMALS = re.compile(rf"(.+)({POINT})(\d+)")


def fraction(text: str) -> Decimal:
    """Parse a number whose digits are never grouped, such as a percentage."""
    return Decimal(re.sub(POINT, ".", text))


def decimal_marks(text: str) -> set[str]:
    return set(text) & set(DECIMAL_MARKS)


def is_rounded(text: str) -> bool:
    """Whether a number is in scientific notation, as a spreadsheet saves a long number."""
    return bool(re.fullmatch(SCIENTIFIC, text))


def count(text: str, points: Set[str], *, scaled: bool) -> Decimal:
    """Parse a count, in which a mark may group the digits or start the decimals.

    `points` are the decimal marks seen in the file, and a `scaled` value always has decimals. perf
    prints 0, 2 or 6 decimals and never 3, so 702.157 is whole unless the file disagrees.
    """
    if text.isdecimal():
        return Decimal(text)
    if is_rounded(text):
        return fraction(text)
    parts = _WITH_DECIMALS.fullmatch(text)
    if parts and parts[2] in parts[1]:
        parts = None
    if _GROUPED.fullmatch(text):
        if not parts or (points and parts[2] not in points) or not (points or scaled):
            return Decimal(_digits(text))
        if not scaled:
            raise ValueError(
                f"'{text}' is ambiguous, as '{parts[2]}' is this file's decimal mark; "
                f"write {_digits(text)} if that is meant, or record with LC_ALL=C"
            )
    if (
        parts
        and (parts[1].isdecimal() or _GROUPED.fullmatch(parts[1]))
        and (scaled or not points or parts[2] in points)
    ):
        return Decimal(f"{_digits(parts[1])}.{parts[3]}")
    raise ValueError(
        f"'{text}' is not a number as perf prints them; write it in plain digits, "
        "or record with LC_ALL=C"
    )


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)
