"""Writes and parses the comment lines that `tlbtrap counters -o` puts before perf's output."""

import os
import re
import string
from collections.abc import Mapping
from urllib.parse import quote, unquote_to_bytes

from tlbtrap import pages

FORMAT_VERSION = 1
VERSION_KEY = "counters-format"
VIRTUAL = "virtual"  # the value of "machine", in a guest

_LINE = re.compile(r'"?# tlbtrap ([a-z-]+): (.*)')
# Values are percent-encoded, so that they stay on one line and in one cell of a spreadsheet.
_PLAIN = " " + re.sub('[%,"]', "", string.punctuation)


def render(fields: Mapping[str, str | None]) -> str:
    return "".join(
        f"# tlbtrap {key}: {quote(os.fsencode(value), safe=_PLAIN)}\n"
        for key, value in {VERSION_KEY: str(FORMAT_VERSION), **fields}.items()
        if value is not None
    )


def parse_line(text: str) -> tuple[str, str] | None:
    found = _LINE.match(text)
    if not found:
        return None
    key = found[1]
    value = os.fsdecode(unquote_to_bytes(os.fsencode(found[2].rstrip('",;\t '))))
    if key == VERSION_KEY and value != str(FORMAT_VERSION):
        raise ValueError(
            f"this is format version {value[:20]}, and this tlbtrap reads {FORMAT_VERSION}; "
            "use a later tlbtrap"
        )
    if key == "configuration":
        if not (label := pages.find(value)):
            known = ", ".join(pages.LABELS)
            raise ValueError(f"'{value[:20]}' is not a configuration; use one of {known}")
        value = label
    return key, value
