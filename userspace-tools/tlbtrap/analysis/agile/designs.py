"""Shadow paging, agile paging's variants and SHSP: how each serves the walks, and its exits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tlbtrap.analysis.agile import policy
from tlbtrap.analysis.agile.clock import Times
from tlbtrap.analysis.agile.exits import REASONS, Run
from tlbtrap.analysis.agile.policy import MAX_LEVEL, SHADOW, History, Policy
from tlbtrap.analysis.agile.walks import Numbers, Walks
from tlbtrap.results.result import Result
from tlbtrap.results.schemes import Scheme

MODEL = "agile"
# By the number of the guest's tables that a walk reads in nested mode.
MODES = ("shadow", *(f"switch_{count}" for count in range(1, MAX_LEVEL + 1)), "nested")
NESTED = len(MODES) - 1
MAX_RANGES = 64

Mask = NDArray[np.bool_]

_VMM = "vmm_cycles / tlb.walks"
# Table 5.4 of the thesis.
_COSTS = {"shadow": "walk_shadow", "switch_1": "(walk + walk_shadow) / 2"}
SCHEMES = (
    Scheme(
        MODEL,
        "",
        "served by shadow or agile paging, with its exits",
        {mode: f"{_COSTS.get(mode, 'walk')} + {_VMM}" for mode in MODES},
    ),
    Scheme(MODEL, "vmm", "charged with those exits alone", dict.fromkeys(MODES, _VMM)),
)


@dataclass(frozen=True)
class Settings:
    interval: float  # on the run's clock
    exit_cycles: int
    access_cycles: int


class Outcome(NamedTuple):
    modes: Numbers  # of each walk, as an index of MODES
    exits: Numbers  # by reason


def nested_tables(history: History, root: int, walks: Walks, times: Times) -> Numbers:
    """For each walk, how many of the guest's tables it reads after the switch."""
    counts = np.zeros(len(times), np.int64)
    for level in range(1, MAX_LEVEL + 1):
        changes = [c for c in history.changes if (c.table.root, c.table.level) == (root, level)]
        if not changes:
            continue
        # A complex number sorts by its real part, and then by its imaginary one.
        keys = np.array([complex(change.table.number, change.time) for change in changes])
        order = np.argsort(keys, kind="stable")
        keys, states = keys[order], np.array([change.nested for change in changes])[order]
        numbers = walks.va >> policy.table_shift(level)
        latest = np.searchsorted(keys, numbers + 1j * times, side="right") - 1
        is_nested = (latest >= 0) & (keys[latest].real == numbers) & states[latest]
        counts = np.where(
            is_nested & (level >= walks.leaf_level), level - walks.leaf_level + 1, counts
        )
    return counts


def accesses(walks: Walks, modes: Numbers) -> Numbers:
    """With no page-walk cache. A shadow table has pages of the TLB's size."""
    guest, host = walks.guest_accesses, walks.host_accesses
    shadow = guest + walks.leaf_level - walks.tlb_level
    return np.select(
        [modes == 0, modes == NESTED], [shadow, guest + (guest + 1) * host], guest + modes * host
    )


class Comparison:
    def __init__(self, run: Run, walks: Walks, times: Times, settings: Settings) -> None:
        self._run, self._walks, self._times, self._settings = run, walks, times, settings
        self._count = policy.interval_count(run, settings.interval)
        numbers = ((times - run.start) / settings.interval).astype(np.int64)
        self._intervals = np.minimum(numbers, self._count - 1)
        self._agile = policy.apply(Policy(), run, settings.interval)

    def outcomes(self) -> Iterator[tuple[str, Outcome]]:
        shadow = self._history(SHADOW)
        plain = Policy(sets_dirty_bits=False, caches_roots=False)
        yield "shadow", self._outcome(shadow)
        yield "shsp", self._outcome(shadow, self._has_paid(shadow))
        yield "agile", self._outcome(self._agile)
        yield "agile_period", self._outcome(self._history(Policy(by_dirty_bits=False)))
        yield "agile_plain", self._outcome(self._history(plain))
        started = np.logical_or.accumulate(self._has_paid(self._agile))
        yield "agile_late", self._outcome(self._agile, started)

    def counters(self) -> dict[str, dict[str, int]]:
        found = {}
        for name, (modes, exits) in self.outcomes():
            walks = np.bincount(modes, minlength=len(MODES)).tolist()
            found[name] = {
                **dict(zip(MODES, walks, strict=True)),
                "accesses": int(accesses(self._walks, modes).sum()),
                "exits": int(exits.sum()),
                **{f"exits_{why}": int(count) for why, count in zip(REASONS, exits, strict=True)},
                "vmm_cycles": int(exits.sum()) * self._settings.exit_cycles,
            }
        return found

    def nested_ranges(self) -> list[dict[str, Any]]:
        """The program's tables that `agile` kept nested for longest."""
        end, spent = self._run.start + self._run.length, dict[policy.Table, float]()
        for at, table, nested in self._agile.changes:
            if table.root == self._run.root:
                spent[table] = spent.get(table, 0) + (end - at if nested else at - end)
        return [
            {
                "start": table.start,
                "end": table.start + (1 << policy.table_shift(table.level)),
                "level": table.level,
                "share_of_run": spent[table] / self._run.length,
            }
            for table in sorted(spent, key=lambda table: -spent[table])[:MAX_RANGES]
        ]

    def _history(self, chosen: Policy) -> History:
        return policy.apply(chosen, self._run, self._settings.interval)

    def _modes(self, history: History) -> Numbers:
        return nested_tables(history, self._run.root, self._walks, self._times)

    def _outcome(self, history: History, in_use: Mask | None = None) -> Outcome:
        """In the intervals that are not `in_use`, the whole process is nested."""
        in_use = np.ones(self._count, bool) if in_use is None else in_use
        modes = np.where(in_use[self._intervals], self._modes(history), NESTED)
        return Outcome(modes, history.exits[in_use].sum(axis=0))

    def _has_paid(self, history: History) -> Mask:
        """For each interval, whether shadow paging's walks saved over its exits in the last."""
        nested = accesses(self._walks, np.full(len(self._times), NESTED))
        saved = nested - accesses(self._walks, np.zeros(len(self._times), np.int64))
        gains = np.bincount(self._intervals, saved, self._count) * self._settings.access_cycles
        pays = gains > history.exits.sum(axis=1) * self._settings.exit_cycles
        return np.concatenate(([False], pays[:-1]))


def added_to(result: Result, comparison: Comparison, how: dict[str, Any]) -> Result:
    """Step 2's result, with each design as an instance of a model."""
    counters = comparison.counters()
    models = [*result.configuration.models, *(f"{MODEL}:name={name}" for name in counters)]
    flat = {f"{name}.{key}": n for name, own in counters.items() for key, n in own.items()}
    return replace(
        result,
        configuration=replace(result.configuration, models=[m for m in models if m != "none"]),
        provenance=result.provenance | {MODEL: how | {"ranges": comparison.nested_ranges()}},
        counters=result.counters | flat,
        schemes=(*result.schemes, *SCHEMES),
    )
