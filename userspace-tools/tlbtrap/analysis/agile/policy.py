"""Applies an agile paging policy to traced exits: which tables are nested, which exits remain."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tlbtrap.analysis.agile.exits import KERNEL_START, REASONS, Exit, Run

WRITES_TO_SWITCH = 2
CACHED_ROOTS = 8
MAX_LEVEL = 5


class Table(NamedTuple):
    root: int  # 0 for the kernel's tables, which all address spaces share
    level: int
    number: int  # the first address that the table maps, divided by the length that it maps

    @property
    def start(self) -> int:
        return self.number << table_shift(self.level)


class Change(NamedTuple):
    time: float
    table: Table
    nested: bool


@dataclass(frozen=True)
class Policy:
    """A switching policy and its hardware. The defaults are those of Gandhi's thesis."""

    switches: bool = True  # False gives plain shadow paging
    # If False, every table returns to shadow mode at the end of each interval.
    by_dirty_bits: bool = True
    sets_dirty_bits: bool = True  # the thesis's first hardware optimization
    caches_roots: bool = True  # the thesis's second hardware optimization


SHADOW = Policy(switches=False, sets_dirty_bits=False, caches_roots=False)


@dataclass
class History:
    exits: NDArray[np.int64]  # the count of exits that remain, by interval and by reason
    changes: list[Change] = field(default_factory=list)


def table_shift(level: int) -> int:
    return 12 + 9 * level


def interval_count(run: Run, interval: float) -> int:
    return int(run.length / interval) + 1


def _tables_from(root: int, va: int, level: int) -> list[Table]:
    """Returns the table that maps `va` at `level`, and the tables above it."""
    owner = root if va < KERNEL_START else 0
    return [Table(owner, up, va >> table_shift(up)) for up in range(level, MAX_LEVEL + 1)]


class _Vmm:
    def __init__(self, policy: Policy, history: History) -> None:
        self._policy = policy
        self._history = history
        self._nested: set[Table] = set()
        self._writes: Counter[Table] = Counter()  # the writes to each table in this interval
        self._roots: OrderedDict[int, None] = OrderedDict()

    def must_exit(self, one: Exit) -> bool:
        if one.reason == "switch":
            return not (self._policy.caches_roots and self._has_root(one.root))
        if one.reason == "dirty" and self._policy.sets_dirty_bits:
            return False
        if not self._policy.switches or one.reason == "flush":
            return True
        if one.reason == "read_cr3":  # the hardware has the guest's root in a register of its own
            return False

        tables = _tables_from(one.root, one.va, max(one.level, 1))
        is_shadowed = self._nested.isdisjoint(tables)
        if one.reason == "write":
            self._writes[tables[0]] += 1
            if is_shadowed and self._writes[tables[0]] >= WRITES_TO_SWITCH:
                self._nested.add(tables[0])
                self._history.changes.append(Change(one.time, tables[0], True))
        return is_shadowed

    def end_interval(self, time: float) -> None:
        """Return the clean tables to shadow mode.

        A dirty table stays nested, even if it was nested only because a table above it was.
        """
        kept = {
            table
            for table in self._writes
            if self._policy.by_dirty_bits
            and not self._nested.isdisjoint(_tables_from(table.root, table.start, table.level))
        }
        changed = sorted(kept ^ self._nested)
        self._history.changes += [Change(time, table, table in kept) for table in changed]
        self._nested = kept
        self._writes.clear()

    def _has_root(self, root: int) -> bool:
        found = root in self._roots
        self._roots[root] = None
        self._roots.move_to_end(root)
        if len(self._roots) > CACHED_ROOTS:
            self._roots.popitem(last=False)
        return found


def apply(policy: Policy, run: Run, interval: float) -> History:
    history = History(np.zeros((interval_count(run, interval), len(REASONS)), np.int64))
    vmm, current = _Vmm(policy, history), 0
    for one in run.exits:
        number = int((one.time - run.start) / interval)
        # After two idle intervals no table is nested, so further intervals can be skipped.
        for ended in range(current + 1, min(number, current + 2) + 1):
            vmm.end_interval(run.start + ended * interval)
        current = max(current, number)
        history.exits[current, REASONS.index(one.reason)] += vmm.must_exit(one)
    return history
