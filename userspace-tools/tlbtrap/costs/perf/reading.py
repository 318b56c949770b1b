"""Reads a file of perf stat's output into one count for each event."""

import codecs
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from tlbtrap.costs.perf import scanning, totals
from tlbtrap.costs.perf.totals import Count
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

MAX_BYTES = 16 << 20
STDIN = Path("-")


@dataclass(frozen=True)
class PerfFile:
    name: str  # for messages
    counts: dict[str, Count]  # by event name, as printed
    command: str | None
    configuration: str | None
    cpu: str | None
    fields: dict[str, str]  # the header's fields, if `tlbtrap counters` wrote the file
    warnings: list[str]


def read(path: Path) -> PerfFile:
    name = "standard input" if path == STDIN else printable(path)
    if path == STDIN and not sys.stdin:
        raise TlbtrapError(f"cannot read {name}: it is closed")
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TlbtrapError(f"cannot read {name}: {error.strerror}") from None
    return parse(content, name)


def parse(content: bytes, name: str) -> PerfFile:
    try:
        return _parse(content, name)
    except ValueError as error:
        raise TlbtrapError(printable(f"{name}: {error}")) from None


def _parse(content: bytes, name: str) -> PerfFile:
    if len(content) > MAX_BYTES:
        raise ValueError(
            f"larger than the limit of {MAX_BYTES >> 20} MiB; "
            "record with a longer -I interval, or without a row for each CPU"
        )
    if content.startswith(b"PERFILE"):
        raise ValueError("this is a perf.data file; give the text that perf stat prints")
    # PowerShell redirects a command's output to UTF-16.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    found = scanning.scan(content.decode("utf-16" if wide else "utf-8-sig", "surrogateescape"))
    if not found.rows:
        raise ValueError(
            "no counts of perf stat found; it prints them on stderr, or to the file after -o "
            "(give them as UTF-8 text, and without --metric-only)"
        )
    counts, warnings = totals.add_up(found)
    if (status := found.fields.get("exit-status", "0")) != "0":
        warnings.append(f"the command ended with status {status}, and may not have done its work")
    return PerfFile(
        name,
        counts,
        command=found.fields.get("command", found.command),
        configuration=found.fields.get("configuration"),
        cpu=found.fields.get("cpu"),
        fields=found.fields,
        warnings=[*found.warnings, *warnings],
    )
