"""The runs and the figures that benchmarks/experiments defines."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tlbtrap.build.files import PROJECT

FOLDER = PROJECT / "benchmarks/experiments"
_SCALED = ("mib", "memory_mib", "scale")

Label = str | int
Labels = Mapping[str, Label]
Address = Sequence[Label]  # of a cell: its panel, its row and its series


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
    kind: str = "bars"
    log: bool = False
    by: str = "workload"
    rows: Sequence[Label] = ()
    summary: str = "mean"  # of the workloads, in a last row
    gaps: bool = False  # whether a value that no run has is a blank, and not an error


@dataclass(frozen=True)
class Claim:
    """A figure of a paper, and the cell that is ours."""

    what: str
    paper: float | str
    cell: Address
    unit: str = ""
    over: Address | None = None
    bound: str = ""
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
    at_least: float | None = None
    at_most: float | None = None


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
    document = _read(folder / "runs.toml")
    tables: dict[str, dict[str, Any]] = {}
    found = {}
    for name, own in document["runs"].items():
        tables[name] = (tables[own.pop("like")] if "like" in own else {}) | own
        sizes = {
            size: _at_size(tables[name], size, document["sizes"]) for size in document["sizes"]
        }
        found[name] = Run(name, own["minutes"], sizes)
    return found


def _at_size(table: Mapping[str, Any], size: str, factors: Mapping[str, int]) -> Settings:
    values = {key: value for key, value in table.items() if key not in ("minutes", *factors)}
    values |= {key: values[key] * factors[size] for key in _SCALED if key in values}
    return Settings(**values | table.get(size, {}))


def experiments(folder: Path = FOLDER) -> dict[str, Experiment]:
    formulas = _read(folder / "formulas.toml")["formulas"]
    found = {}
    for document in map(_read, sorted(folder.glob("*.toml"))):
        for name, table in document.get("figures", {}).items():
            table["panels"] = [panel for one in table["panels"] for panel in _panels(one)]
            table["claims"] = [Claim(**one) for one in table.get("claims", ())]
            table["targets"] = [Target(**one) for one in table.get("targets", ())]
            table["formulas"] = formulas | table.get("formulas", {})
            found[name] = Experiment(name, document["paper"], **table)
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
    name, axis, where = table.pop("name"), table.pop("axis"), table.pop("where", {})
    for labels in combinations(table.pop("each", {})):
        yield Panel(name.format(**labels), axis.format(**labels), where | labels, series, **table)


def combinations(choices: Mapping[str, Any]) -> Iterator[dict[str, Label]]:
    """With no choice to make, there is one combination, which is empty."""
    for chosen in product(*choices.values()):
        yield dict(zip(choices, chosen, strict=True))


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())
