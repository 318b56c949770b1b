"""Keeps a sweep from adding points beside older ones whose names meant other hardware.

A later release may correct a preset or a model's defaults. A result has its specs spelt out.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.sweep.definition import AXES, Point
from tlbtrap.experiments.sweep.folder import Folder
from tlbtrap.measure.request import Request
from tlbtrap.measure.specs import need_ordered_tables
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tlbtrap.results.instances import judged_by_wall_time
from tlbtrap.results.result import Configuration, Result
from tlbtrap.terminal.text import printable


def check(folder: Folder, done: Sequence[Point], left: Sequence[Point]) -> None:
    """Looks only at the TLBs and the models that the points which are left have."""
    files = [folder.sweep.path.parent / name for name in folder.sweep.model_files]

    def resolve(tlb: str, models: Sequence[str], old: Configuration) -> Request:
        nested = old.dimensions == 2
        options = RunOptions(tlb=tlb, models=list(models), engine=old.engine)
        return Request.resolve(options, files, nested=nested)

    def same_tlb(point: Point, stored: Result) -> bool:
        old = stored.configuration
        (spec,) = _values("--tlb", point.run.options)
        return resolve(spec, ["none"], old).tlb == resolve(old.tlb, ["none"], old).tlb

    def same_models(point: Point, stored: Result) -> bool:
        if judged_by_wall_time(stored):
            return False
        old = stored.configuration
        specs = _values("--model", point.models)
        now, then = (resolve(old.tlb, some, old).models for some in (specs, old.models))
        return now == then and bool(old.ordered_tables or not need_ordered_tables(now))

    results = [(point, folder.path / point.name) for point in done]
    recordings = [(one, folder.recording(one.run)) for one in left if folder.is_recorded(one.run)]
    _check_axis("tlbs", [*results, *recordings], left, same_tlb)
    _check_axis("models", results, left, same_models)


def _check_axis(
    axis: str,
    stored: Iterable[tuple[Point, Path]],
    left: Sequence[Point],
    is_same: Callable[[Point, Result], bool],
) -> None:
    for point, path, old in _one_for_each({_entry(one, axis) for one in left}, axis, stored):
        # A spec that no longer parses is not the same either.
        with suppress(TlbtrapError):
            if is_same(point, old):
                continue
        raise TlbtrapError(
            f"{printable(path)} was made when '{_entry(point, axis)}' in '{axis}' had other "
            "defaults, so new points would not compare with it; choose another -o"
        )


def _one_for_each(
    entries: set[str], axis: str, stored: Iterable[tuple[Point, Path]]
) -> Iterator[tuple[Point, Path, Result]]:
    """One is enough, since this check has kept an entry's results alike."""
    for point, path in stored:
        if _entry(point, axis) in entries and (path / result.FILE_NAME).exists():
            entries.remove(_entry(point, axis))
            yield point, path, result.load(path)


def _values(option: str, words: Sequence[str]) -> list[str]:
    return [word.partition("=")[2] for word in words if word.startswith(f"{option}=")]


def _entry(point: Point, axis: str) -> str:
    return point.name.split(".")[AXES.index(axis)]
