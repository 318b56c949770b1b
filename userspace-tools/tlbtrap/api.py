"""`tlbtrap.load()`: returns the report as a pandas DataFrame."""

import os
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from tlbtrap.costs import inputs
from tlbtrap.costs.inputs import Name
from tlbtrap.errors import TlbtrapError
from tlbtrap.report import breakdown, contents, details_frame

Names = Name | Iterable[Name]


def load(
    *folders: Names,
    perf: Names | Mapping[str, Name] = (),
    timing: Names = (),
    walk_cycles: float | Mapping[str, float] | None = None,
    ideal_cycles: float | None = None,
    instructions: float | None = None,
    events: Mapping[str, Sequence[str]] | None = None,
    by: str | None = None,
) -> pd.DataFrame:
    """Returns the rows of `tlbtrap report --format csv`. The arguments are that verb's options.

    `perf` and `walk_cycles` may be keyed by configuration, as in {"4K": ..., "THP": ...}.
    The frame's attrs have the report's "sources" and "notes". Bad input raises TlbtrapError.
    """
    if by is not None and by not in breakdown.KINDS:
        raise TlbtrapError(f"by= takes one of {', '.join(breakdown.KINDS)}")
    files: Iterable[tuple[str | None, Name]]
    if isinstance(perf, Mapping):
        files = perf.items()
    else:
        files = [inputs.split_label(os.fspath(name)) for name in _listed(perf)]
    costs: Iterable[tuple[str | None, float]]
    if isinstance(walk_cycles, Mapping):
        costs = walk_cycles.items()
    else:
        costs = [] if walk_cycles is None else [(None, walk_cycles)]

    given = inputs.read(
        [folder for names in folders for folder in _listed(names)],
        perf_files=files,
        events=events,
        timings=_listed(timing),
        walk_cycles=costs,
        ideal_cycles=ideal_cycles,
        instructions=instructions,
    )
    if by:
        return details_frame.build(given.results, by)
    built = contents.build(given)
    built.schemes.attrs = {"sources": built.sources, "notes": [*built.notes, *built.caveats()]}
    return built.schemes


def _listed(names: Names) -> list[Name]:
    return [names] if isinstance(names, str | os.PathLike) else list(names)
