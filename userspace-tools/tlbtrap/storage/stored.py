"""The JSON files that tlbtrap stores, each of which names its format and its version."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import schema
from tlbtrap.terminal.text import printable

Content = TypeVar("Content")

_MOST_DIGITS = len(str(-(2**64)))


class Format(NamedTuple):
    name: str
    version: int  # the newest
    file_name: str
    max_bytes: int

    def head(self) -> dict[str, Any]:
        """The keys that a file starts with."""
        return {"format": self.name, "format_version": self.version}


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
            return schema.convert(_document(file.read(form.max_bytes + 1), form), kind)
    except OSError as error:
        raise TlbtrapError(f"cannot read {printable(path)}: {error.strerror}") from None
    except ValueError as error:
        raise TlbtrapError(printable(f"{path}: {error}")) from None


def _document(content: bytes, form: Format) -> dict[str, Any]:
    kind = form.name.replace("-", " ")
    if len(content) > form.max_bytes:
        raise ValueError(f"too large for a {kind} (the limit is {form.max_bytes >> 20} MiB)")
    try:
        document = json.loads(content, parse_int=_integer)
    except OverflowError as error:
        raise ValueError(error) from None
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
    return document


def _integer(digits: str) -> int:
    """Counts and addresses have 64 bits, and msgspec cannot state so large a bound."""
    if len(digits) > _MOST_DIGITS or abs(number := int(digits)) >> 64:
        shown = digits if len(digits) <= _MOST_DIGITS else f"{digits[:_MOST_DIGITS]}..."
        raise OverflowError(f"the number {shown} has more than 64 bits")
    return number
