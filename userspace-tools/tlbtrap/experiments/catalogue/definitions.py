"""The runs and the figures that benchmarks/experiments defines."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import schema
from tlbtrap.terminal.text import printable, suggestion

FOLDER = PROJECT / "benchmarks/experiments"
_SCALED = ("mib", "memory_mib", "scale")

Label = str | int
Labels = Mapping[str, Label]
Address = tuple[Label, Label, Label]  # of a cell: its panel, its row and its series
# A whole number stays whole, so that it is printed as it was written.
Number = int | float
Table = TypeVar("Table")


@dataclass(frozen=True)
class Settings:
    """All that decides a run's figures, at one size."""

    instrument: str
    labels: Labels = field(default_factory=dict)
    mib: int = 0
    memory_mib: int = 0
    scale: float = 1
    workloads: Sequence[str] = ()
    commands: Mapping[str, str] = field(default_factory=dict)
    whole: bool = False
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    policies: Sequence[str] = ()
    hog: int = 0
    host: Mapping[str, Any] | None = None
    replays: Sequence[Mapping[str, Any]] = ()
    interval: float = 0
    machine: str = ""
    spread: int = 0
    sample: bool = False
    parallel: bool = False


class Run(NamedTuple):
    name: str
    minutes: float  # at the quick size
    sizes: Mapping[str, Settings]


@dataclass(frozen=True)
class Panel:
    name: str
    axis: str
    where: Labels
    series: Mapping[str, Labels]  # each one's labels, and its arithmetic as `value`
    kind: Literal["bars", "stacked", "lines", "grid"] = "bars"
    log: bool = False
    by: str = "workload"
    rows: Sequence[Label] = ()
    summary: Literal["mean", "median", "geometric mean"] = "mean"  # the row below the workloads
    gaps: bool = False  # whether a value that no run has is a blank, and not an error


@dataclass(frozen=True)
class Claim:
    """A figure of a paper, and the cell that is ours."""

    what: str
    paper: Number | str
    cell: Address
    unit: str = ""
    over: Address | None = None
    bound: Literal["", "at least", "at most"] = ""
    cycles: bool = False
    above: Address | float | None = None
    below: Address | float | None = None
    why: str = ""


@dataclass(frozen=True)
class Target:
    """What a part of tlbtrap is meant to achieve."""

    what: str
    cell: Address
    unit: str = ""
    over: Address | None = None
    minus: Address | None = None
    at_least: Number | None = None
    at_most: Number | None = None


@dataclass(frozen=True)
class Experiment:
    name: str
    paper: str
    title: str
    source: str
    runs: Sequence[str]
    panels: Sequence[Panel]
    claims: Sequence[Claim]
    targets: Sequence[Target]
    formulas: Mapping[str, str]
    references: Mapping[str, Labels] = field(default_factory=dict)
    pooled: Sequence[str] = ()


def runs(folder: Path = FOLDER) -> dict[str, Run]:
    path = folder / "runs.toml"
    document = _read(path)
    tables: dict[str, dict[str, Any]] = {}
    found = {}
    for name, own in document["runs"].items():
        with _blaming(path, f"runs.{name}"):
            if (like := own.pop("like", None)) and like not in tables:
                raise ValueError(f"no run above it is named '{like}'{suggestion(like, tables)}")
            table = tables[name] = tables.get(like, {}) | own
            sizes = {size: _at_size(table, size, document["sizes"]) for size in document["sizes"]}
            found[name] = Run(name, float(table["minutes"]), sizes)
    return found


def _at_size(table: Mapping[str, Any], size: str, factors: Mapping[str, int]) -> Settings:
    values = {key: value for key, value in table.items() if key not in ("minutes", *factors)}
    values |= {key: values[key] * factors[size] for key in _SCALED if key in values}
    return _checked(Settings, values | table.get(size, {}))


def experiments(folder: Path = FOLDER) -> dict[str, Experiment]:
    formulas = _read(folder / "formulas.toml")["formulas"]
    found = {}
    for path in sorted(folder.glob("*.toml")):
        document = _read(path)
        for name, table in document.get("figures", {}).items():
            with _blaming(path, f"figures.{name}"):
                if name in found:
                    raise ValueError("another file has a figure of that name")
                table["panels"] = [panel for one in table["panels"] for panel in _panels(one)]
                table["claims"] = [_checked(Claim, one) for one in table.get("claims", ())]
                table["targets"] = [_checked(Target, one) for one in table.get("targets", ())]
                table["formulas"] = formulas | table.get("formulas", {})
                table |= {"name": name, "paper": document["paper"]}
                found[name] = _checked(Experiment, table)
    return found


def sets(folder: Path = FOLDER) -> dict[str, list[str]]:
    """The experiments of each set, such as `policies`, and of each part, as `policies/hog`."""
    found = {}
    for name, parts in _read(folder / "sets.toml").items():
        found[name] = [experiment for members in parts.values() for experiment in members]
        found |= {f"{name}/{part}": members for part, members in parts.items()}
    return found


def _panels(table: dict[str, Any]) -> Iterator[Panel]:
    default = {"value": table.pop("value")} if "value" in table else {}
    series = {
        str(label): {key: label}
        for key, labels in table.pop("across", {}).items()
        for label in labels
    }
    series = {name: default | own for name, own in (series | table.pop("series", {})).items()}
    if not series or not all("value" in one for one in series.values()):
        raise ValueError("a panel needs 'series' or 'across', and a 'value' for each series")
    name, axis, where = table.pop("name"), table.pop("axis"), table.pop("where", {})
    for labels in combinations(table.pop("each", {})):
        texts = {"name": name.format(**labels), "axis": axis.format(**labels)}
        yield _checked(Panel, table | texts | {"where": where | labels, "series": series})


def _checked(kind: type[Table], table: dict[str, Any]) -> Table:
    """schema.convert() passes over unknown keys, but in a typed file those are mistakes."""
    known = [one.name for one in fields(kind)]  # type: ignore[arg-type]
    for key in table:
        if key not in known:
            raise ValueError(f"unknown key '{key}'{suggestion(key, known)}")
    return schema.convert(table, kind)


@contextmanager
def _blaming(path: Path, table: str) -> Iterator[None]:
    """A value of the wrong shape fails in whatever code first uses it, and so in many ways."""
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise TlbtrapError(printable(f"{path}: {table}: {problem}"), status=2) from None


def combinations(choices: Mapping[str, Any]) -> Iterator[dict[str, Label]]:
    """With no choice to make, there is one combination, which is empty."""
    for chosen in product(*choices.values()):
        yield dict(zip(choices, chosen, strict=True))


def _read(path: Path) -> dict[str, Any]:
    with _blaming(path, "not TOML"):
        return tomllib.loads(path.read_text("utf-8-sig"))
