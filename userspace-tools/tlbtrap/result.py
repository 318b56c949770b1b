"""result.json: what it holds, and how it is written and read. See docs/results.md."""

import argparse
import errno
import json
import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tlbtrap import ui
from tlbtrap.errors import TlbtrapError
from tlbtrap.text import printable

FILE_NAME = "result.json"
FORMAT = "tlbtrap-result"
FORMAT_VERSION = 1
MAX_BYTES = 16 << 20

# The counters that, unless zero, say that a result is incomplete.
GAPS = {
    "process.untrapped_children": "the counts leave out the program's child processes ({:,}); "
    "if it is a wrapper, have it exec the real program",
    "process.untrapped_execs": "the counts stop at an exec that could not be followed",
    "footprint.failed_measurements": "the footprint may have missed its peak",
}


@dataclass(frozen=True, kw_only=True)
class Configuration:
    """What was measured, and how. None means unknown, or that the field does not apply."""

    command: list[str]
    pid: int | None = None
    duration_s: float | None = None
    tlb: str
    models: list[str]
    engine: str
    threads: str = "shared"
    paging: str | None = None
    thp: str | None = None
    aslr: bool | None = None
    vm: dict[str, Any] | None = None
    exit_status: int | None = None
    signal: int | None = None


@dataclass(frozen=True)
class Result:
    configuration: Configuration
    provenance: dict[str, Any]
    counters: dict[str, int]

    def gaps(self) -> list[str]:
        return [gap.format(count) for key, gap in GAPS.items() if (count := self.counters.get(key))]

    def to_json(self, indent: int | None = 2) -> str:
        # ASCII output keeps the surrogates that stand for non-UTF-8 bytes in arguments.
        document = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(document, indent=indent, ensure_ascii=True)


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help=f"the folder for {FILE_NAME}, which is never overwritten",
    )


def check_destination(folder: Path) -> None:
    """Refuse a folder that save() would refuse, and create nothing."""
    try:
        if os.path.lexists(folder / FILE_NAME):
            raise TlbtrapError(f"{printable(folder / FILE_NAME)} exists; choose another folder")
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        with suppress(FileNotFoundError):
            folder.stat()  # a name that is too long, say
        tempfile.NamedTemporaryFile(dir=nearest).close()
    except OSError as error:
        raise TlbtrapError(f"cannot write to {printable(folder)}: {error.strerror}") from None


def save(result: Result, folder: Path) -> None:
    """Write folder/result.json. If that fails, the counts go elsewhere: they may be hours' work."""
    try:
        _write(result, folder)
    except OSError as error:
        places = "printed above"
        with suppress(OSError):
            rescue = Path(tempfile.mkdtemp(prefix="tlbtrap-result-"))
            _write(result, rescue)
            places += f" and saved in {printable(rescue)}"
        ui.say(result.to_json(indent=None))
        raise TlbtrapError(
            f"cannot write {printable(folder / FILE_NAME)}: {error.strerror}; "
            f"the result is {places}"
        ) from None


def _write(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{FILE_NAME}.{os.urandom(6).hex()}"
    try:
        with draft.open("x") as file:
            print(result.to_json(), file=file, flush=True)
            os.fsync(file.fileno())
        _publish(draft, folder / FILE_NAME)
    finally:
        draft.unlink(missing_ok=True)


def _publish(draft: Path, path: Path) -> None:
    """Unlike rename(), link() fails if the name is taken."""
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS):
            raise
        # A file system without hard links: claim the name, then fill it.
        path.touch(exist_ok=False)
        draft.replace(path)


def load(source: Path) -> Result:
    """Read a result folder or its file. Fields that a later tlbtrap added are passed over."""
    path = source / FILE_NAME if source.is_dir() else source
    try:
        with path.open("rb") as file:
            return _parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise TlbtrapError(f"cannot read {printable(path)}: {error.strerror}") from None
    except ValueError as error:
        raise TlbtrapError(printable(f"{path}: {error}")) from None


def _parse(content: bytes) -> Result:
    if len(content) > MAX_BYTES:
        raise ValueError(f"too large for a tlbtrap result (the limit is {MAX_BYTES >> 20} MiB)")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"truncated, or not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("not a tlbtrap result")

    version = _field(document, "format_version", int)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"format version {version} is newer than this tlbtrap's {FORMAT_VERSION}; upgrade it"
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")

    counters = _field(document, "counters", dict)
    for key, value in counters.items():
        if type(value) is not int or not 0 <= value < 2**64:
            raise ValueError(f"counter '{key}' is not an unsigned 64-bit integer")
    return Result(
        _configuration(_field(document, "configuration", dict)),
        _field(document, "provenance", dict),
        counters,
    )


def _configuration(fields: dict[str, Any]) -> Configuration:
    return Configuration(
        command=_strings(fields, "command"),
        pid=_field(fields, "pid", int, None),
        duration_s=_field(fields, "duration_s", float, int, None),
        tlb=_field(fields, "tlb", str),
        models=_strings(fields, "models"),
        engine=_field(fields, "engine", str),
        threads=_field(fields, "threads", str),
        paging=_field(fields, "paging", str, None),
        thp=_field(fields, "thp", str, None),
        aslr=_field(fields, "aslr", bool, None),
        vm=_field(fields, "vm", dict, None),
        exit_status=_field(fields, "exit_status", int, None),
        signal=_field(fields, "signal", int, None),
    )


def _field(fields: dict[str, Any], key: str, *types: type | None) -> Any:
    """The value at key, of exactly one of the types: to isinstance(), True is an int."""
    value = fields.get(key)
    if (None if value is None else type(value)) not in types:
        raise ValueError(f"'{key}' {'has the wrong type' if key in fields else 'is missing'}")
    return value


def _strings(fields: dict[str, Any], key: str) -> list[str]:
    values: list[str] = _field(fields, key, list)
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"'{key}' is not a list of strings")
    return values
