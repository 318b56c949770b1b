"""The JSON files that tlbtrap stores, each of which names its format and its version."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import schema
from tlbtrap.terminal.text import printable

Content = TypeVar("Content")


class Format(NamedTuple):
    name: str
    version: int  # the newest
    file_name: str
    max_bytes: int
    # Keys that a file must have, though their fields have defaults. "a.b" applies if "a" is there.
    required: tuple[str, ...] = ()

    def head(self) -> dict[str, Any]:
        """The keys that a file starts with."""
        return {"format": self.name, "format_version": self.version}


class NumberOver64Bits:
    """Counts and addresses have 64 bits, and msgspec cannot state so large a bound.

    This stands in for a larger number, and so is refused, by this name, wherever a type is stated.
    """


@dataclass
class _Head:
    format_version: int


def load(source: Path, form: Format, kind: type[Content]) -> Content:
    """Read a file, or the one in a folder, into a dataclass. Keys that it lacks are passed over.

    Its __post_init__() may refuse what its types cannot, with a ValueError.
    """
    path = source / form.file_name if source.is_dir() else source
    try:
        with path.open("rb") as file:
            return _convert(file.read(form.max_bytes + 1), form, kind)
    except OSError as error:
        raise TlbtrapError(f"cannot read {printable(path)}: {error.strerror}") from None
    except ValueError as error:
        raise TlbtrapError(printable(f"{path}: {error}")) from None


def _convert(content: bytes, form: Format, kind: type[Content]) -> Content:
    has_stand_ins = False

    def bounded(digits: str) -> int | NumberOver64Bits:
        nonlocal has_stand_ins
        if abs(number := int(digits)) < 2**64:
            return number
        has_stand_ins = True
        return NumberOver64Bits()

    checked = schema.convert(_document(content, form, bounded), kind)
    # The parts that have no stated type, such as a provenance, keep their numbers.
    return schema.convert(_document(content, form, int), kind) if has_stand_ins else checked


def _document(content: bytes, form: Format, parse_int: Callable[[str], Any]) -> dict[str, Any]:
    kind = form.name.replace("-", " ")
    if len(content) > form.max_bytes:
        raise ValueError(f"too large for a {kind} (the limit is {form.max_bytes >> 20} MiB)")
    try:
        document = json.loads(content, parse_int=parse_int)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"truncated, or not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != form.name:
        raise ValueError(f"not a {kind}")

    version = schema.convert(document, _Head).format_version
    if version > form.version:
        raise ValueError(
            f"format version {version} is newer than this tlbtrap's {form.version}; upgrade it"
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    for key in form.required:
        outer, _, inner = key.rpartition(".")
        table = document.get(outer) if outer else document
        if isinstance(table, dict) and inner not in table:
            raise ValueError(f"'{key}' is missing")
    return document
