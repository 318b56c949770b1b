"""Checks a JSON document against the dataclasses that it stands for.

Python's json module reads the text, and msgspec only converts the values. msgspec's own reader
refuses the lone surrogates that stand for the bytes of an argument which is not UTF-8.
"""

import re
from bisect import bisect_left
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

Unsigned = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Counters = dict[str, Unsigned]

Content = TypeVar("Content")

_STEP = re.compile(r"\.(\w+)|\[(\d+|\.\.\.)\]")


def convert(document: dict[str, Any], kind: type[Content]) -> Content:
    """Unknown keys are passed over. A bad value is a ValueError, which says where it is."""
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        problem = str(error).partition(" - at `$")[0].replace("`", "'")
        place = _place(document, kind, str(error))
        problem = problem[0].lower() + problem[1:]
        raise ValueError(f"'{place}': {problem}" if place else problem) from None


def _place(document: dict[str, Any], kind: type, complaint: str) -> str:
    """The path in msgspec's complaint, which has "[...]" for each key of a dict, spelt out."""

    def first_bad_key(table: dict[str, Any]) -> str:
        entries = list(table.items())

        def fails_up_to(index: int) -> bool:
            table.clear()
            table.update(entries[: index + 1])
            try:
                msgspec.convert(document, kind)
            except msgspec.ValidationError as error:
                return str(error) == complaint
            return False

        bad = bisect_left(range(len(entries)), True, key=fails_up_to)
        # Leaves the table cut there, so that a search inside this entry finds no other's fault.
        fails_up_to(bad)
        return entries[bad][0]

    place, value = "", document
    for field, index in _STEP.findall(complaint.partition(" - at `$")[2]):
        key: Any = first_bad_key(value) if index == "..." else field or int(index)
        place += f"[{key}]" if isinstance(key, int) else f".{key}"
        value = value[key]
    return place.removeprefix(".")
