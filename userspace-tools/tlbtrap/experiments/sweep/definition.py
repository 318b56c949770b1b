"""A sweep's TOML file, and the points that it stands for."""

import math
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.specs import need_ordered_tables
from tlbtrap.options.run import DEFAULT_TLB, OPTIONS
from tlbtrap.terminal.text import printable, suggestion

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20
MAX_POINTS = 100_000
MAX_SEED = 2**63 - 1
NAME = re.compile(r"\w[\w+=-]{0,47}", re.ASCII)
AXES = ("workloads", "policies", "tlbs", "models", "seeds")
KEYS = ("format_version", *AXES, "options", "model_files", "slurm")
SLURM_KEYS = {"partition": str, "account": str, "qos": str, "constraint": str, "minutes": int}
# What the sweep itself sets, and the key to use instead.
RESERVED = {option.flag: option.sweep_key for option in OPTIONS.values() if option.sweep_key}
RESERVED |= {"--model-file": "model_files"}
RESERVED |= dict.fromkeys(("-o", "--output", "--record", "--help", "-h", "--"), "")

Words = tuple[str, ...]
Value = TypeVar("Value")


class Workload(NamedTuple):
    command: Words
    options: Words


class Run(NamedTuple):
    """All that decides the misses. Points that share one differ only in their models."""

    name: str
    options: Words
    command: Words
    # For points whose models turn ordered tables on. The other points must not get those.
    for_asap: bool = False


class Point(NamedTuple):
    name: str
    run: Run
    models: Words  # as options


@dataclass(frozen=True)
class Sweep:
    path: Path
    workloads: dict[str, Workload]
    policies: dict[str, Words]
    tlbs: dict[str, str]
    models: dict[str, Words]
    seeds: dict[str, int]
    options: Words
    model_files: Words
    slurm: dict[str, Any]
    lists_policies: bool

    @property
    def replays(self) -> bool:
        return len(self.models) > 1

    def points(self) -> Iterator[Point]:
        for names in product(*(getattr(self, axis) for axis in AXES)):
            yield self.point(".".join(names))

    def point(self, name: str) -> Point:
        parts = name.split(".")
        if len(parts) != len(AXES):
            raise TlbtrapError(f"'{printable(name)}' is not a point: see --list", status=2)
        for axis, part in zip(AXES, parts, strict=True):
            if part not in (known := getattr(self, axis)):
                hint = suggestion(part, known)
                raise TlbtrapError(printable(f"'{axis}' has no '{part}'{hint}"), status=2)
        workload, policy, tlb, models, seed = parts

        def seeded(*words: str) -> Words:
            return tuple(word.replace("{seed}", seed) for word in words)

        options = *self.options, *self.workloads[workload].options
        # The policy of a file that lists none must not undo a --paging among its options.
        if self.lists_policies or "--paging" not in (word.partition("=")[0] for word in options):
            options += self.policies[policy]
        ordered = "--ordered-tables" in options and (
            "--nested" not in options or "--host-ordered-tables" in options
        )
        run = Run(
            f"{workload}.{policy}.{tlb}.{seed}",
            seeded(*options, f"--tlb={self.tlbs[tlb]}"),
            seeded(*self.workloads[workload].command),
            need_ordered_tables(self.models[models]) and not ordered,
        )
        files = (f"--model-file={file}" for file in self.model_files)
        return Point(name, run, (*seeded(*(f"--model={m}" for m in self.models[models])), *files))


def read(path: Path) -> Sweep:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"too large for a sweep (the limit is {MAX_BYTES >> 20} MiB)")
        return _parse(path.absolute(), tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise TlbtrapError(f"{printable(path)}: not UTF-8, which TOML must be", status=2) from None
    except (ValueError, RecursionError) as error:
        raise TlbtrapError(printable(f"{path}: {error}"), status=2) from None


def _parse(path: Path, document: dict[str, Any]) -> Sweep:
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"this tlbtrap reads only 'format_version' {FORMAT_VERSION}")
    _check_keys(document, KEYS)
    if not isinstance(document.get("workloads"), dict):
        raise ValueError('it needs a table [workloads], of lines such as gups = "gups --size 64M"')

    def axis(key: str, default: Any, parse: Callable[[Any, str], Value]) -> dict[str, Value]:
        named = _named(document.get(key, default), key)
        return {name: parse(value, f"{key}.{name}") for name, value in named.items()}

    sweep = Sweep(
        path,
        axis("workloads", None, _workload),
        axis("policies", ["default"], _policy),
        axis("tlbs", [DEFAULT_TLB], _text),
        axis("models", None, _models) if "models" in document else {"default": ()},
        _seeds(document.get("seeds", [1])),
        _options(document.get("options", []), "options"),
        _words(document.get("model_files", []), "model_files"),
        _slurm(document.get("slurm", {})),
        "policies" in document,
    )
    if (count := math.prod(len(getattr(sweep, key)) for key in AXES)) > MAX_POINTS:
        raise ValueError(f"it has {count:,} points, and the limit is {MAX_POINTS:,}")
    return sweep


def _check_keys(table: dict[str, Any], known: Collection[str], within: str = "") -> None:
    for key in table:
        if key not in known:
            _check_not_stray(key, within)
            raise ValueError(f"unknown key '{within}{key}'{suggestion(key, known)}")


def _check_not_stray(key: str, within: str) -> None:
    """TOML gives every line after a [table] to that table."""
    if within and key in KEYS:
        raise ValueError(f"'{within}{key}': move '{key}' above the first [table]")


def _named(values: Any, key: str) -> dict[str, Any]:
    """A table as it is, or a list by names made of its entries."""
    if isinstance(values, str):
        values = [values]
    if not isinstance(values, dict | list) or not values:
        raise ValueError(f"'{key}' must be a list or a table, and not empty")
    named: dict[str, Any] = {}
    for entry in values:
        name = entry if isinstance(values, dict) else _name_for(_words(entry, key))
        _check_not_stray(name, f"{key}.")
        if not NAME.fullmatch(name) or name in named:
            raise ValueError(
                f"'{key}': '{name}' cannot name a folder, or comes twice; use a table [{key}], "
                "with names of up to 48 letters, digits and _+=-"
            )
        named[name] = values[entry] if isinstance(values, dict) else entry
    return named


def _name_for(words: Words) -> str:
    return re.sub(r"[^\w+=]+", "-", "+".join(words), flags=re.ASCII).strip("-")


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"'{key}' must be text, in quotes")
    return value


def _words(value: Any, key: str) -> Words:
    if isinstance(value, list):
        return tuple(_text(word, key) for word in value)
    text = _text(value, key)
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise ValueError(f"'{key}': {str(error).lower()}") from None


def _options(value: Any, key: str) -> Words:
    words = _words(value, key)
    for option in (word.partition("=")[0] for word in words):
        if option in RESERVED:
            advice = f"use the key '{RESERVED[option]}'" if RESERVED[option] else "leave it out"
            raise ValueError(f"'{key}' has {option}: {advice}")
    return words


def _workload(value: Any, key: str) -> Workload:
    table = value if isinstance(value, dict) else {"command": value}
    _check_keys(table, Workload._fields, f"{key}.")
    if not (command := _words(table.get("command", []), key)):
        raise ValueError(f"'{key}' has no command")
    return Workload(command, _options(table.get("options", []), f"{key}.options"))


def _policy(value: Any, key: str) -> Words:
    words = _options(value, key)
    return ("--paging", *words) if words and not words[0].startswith("-") else words


def _models(value: Any, key: str) -> Words:
    if not (specs := _words(value, key)):
        raise ValueError(f"'{key}' has no model")
    return specs


def _seeds(values: Any) -> dict[str, int]:
    if not isinstance(values, list) or not values:
        raise ValueError("'seeds' must be a list, such as [1, 2, 3]")
    if any(type(seed) is not int or not 0 <= seed <= MAX_SEED for seed in values):
        raise ValueError("'seeds' must be whole numbers, from 0 up")
    if len(set(values)) < len(values):
        raise ValueError("'seeds' has a number twice")
    return {str(seed): seed for seed in values}


def _slurm(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError("'slurm' must be a table")
    _check_keys(table, SLURM_KEYS, "slurm.")
    for key, value in table.items():
        # They go into a batch script.
        is_word = value and re.fullmatch(r"\w[!-~]*", str(value))
        if type(value) is not SLURM_KEYS[key] or not is_word:
            kind = "a whole number above 0" if SLURM_KEYS[key] is int else "one word, in quotes"
            raise ValueError(f"'slurm.{key}' must be {kind}")
    return table
