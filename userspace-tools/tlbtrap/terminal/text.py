"""Showing text that came from users or files."""

import difflib
import os
from collections.abc import Iterable

MAX_LISTED = 12


def printable(text: str | os.PathLike[str]) -> str:
    """Spell out control characters and non-UTF-8 bytes, which a terminal might obey."""
    return "".join(c if c.isprintable() else _escape(c) for c in os.fspath(text))


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # how Python holds a byte that it could not decode
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    if close := difflib.get_close_matches(typed.lower(), names, 1):
        return f"; did you mean '{close[0]}'?"
    return f"; choose from {', '.join(names)}" if len(names) <= MAX_LISTED else ""
