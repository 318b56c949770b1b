"""The JSON files that tlbtrap stores, each of which names its format and its version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import fields
from tlbtrap.terminal.text import printable

Content = TypeVar("Content")


class Format(NamedTuple):
    name: str
    version: int  # the newest
    file_name: str
    max_bytes: int

    def head(self) -> dict[str, Any]:
        """The keys that a file starts with."""
        return {"format": self.name, "format_version": self.version}


def load(source: Path, form: Format, parse: Callable[[dict[str, Any]], Content]) -> Content:
    """Read a file, or the one in a folder. `parse` raises ValueError for a bad value."""
    path = source / form.file_name if source.is_dir() else source
    try:
        with path.open("rb") as file:
            return parse(_document(file.read(form.max_bytes + 1), form))
    except OSError as error:
        raise TlbtrapError(f"cannot read {printable(path)}: {error.strerror}") from None
    except ValueError as error:
        raise TlbtrapError(printable(f"{path}: {error}")) from None


def _document(content: bytes, form: Format) -> dict[str, Any]:
    kind = form.name.replace("-", " ")
    if len(content) > form.max_bytes:
        raise ValueError(f"too large for a {kind} (the limit is {form.max_bytes >> 20} MiB)")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"truncated, or not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != form.name:
        raise ValueError(f"not a {kind}")

    version = fields.value(document, "format_version", int)
    if version > form.version:
        raise ValueError(
            f"format version {version} is newer than this tlbtrap's {form.version}; upgrade it"
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    return document
