"""Finds the sums of a file's events that could fill each role, such as cycles or walks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tlbtrap.costs.perf import events
from tlbtrap.costs.perf.events import DATA, GUEST, HOST, RECIPES, Recipe, Scope, parse_name
from tlbtrap.costs.perf.reading import PerfFile

# A real CPU has few PMUs and modifiers. Each scope is compared with every other, so an event's
# scopes beyond this limit are ignored.
MAX_SCOPES = 64


class Source(NamedTuple):
    """Events of the file whose sum could fill a role."""

    names: tuple[str, ...]
    scope: Scope | None  # None if the names do not tell
    notes: tuple[str, ...] = ()
    gaps: int = 0  # how much the sum is known to leave out; only for ranking
    fault: str | None = None  # why the sum cannot be used at all

    def __str__(self) -> str:
        return " + ".join(self.names)


class Catalogue:
    """A file's events, by their plain names and their scopes."""

    def __init__(self, file: PerfFile) -> None:
        self._counts = file.counts
        names = [parse_name(printed) for printed in file.counts]
        makers = {name.maker for name in names} | {events.maker_in(file.cpu or "")}
        # An alias can look like one of Arm's plain names, so Intel and AMD are checked first.
        self.maker = next((m for m in (events.INTEL, events.AMD, events.ARM) if m in makers), None)
        # Arm's PMU has its own name where x86's is "cpu", and generic events are printed without
        # that name. So a sole Arm PMU is treated as no PMU.
        pmus = {name.scope.pmu for name in names if events.ARM_PMU.fullmatch(name.scope.pmu)}
        self._sole_pmu = pmus.pop() if len(pmus) == 1 else None

        self._printed: dict[str, dict[Scope, str]] = defaultdict(dict)
        for printed in sorted(file.counts, key=lambda name: not file.counts[name].value):
            event = parse_name(printed).event
            if len(self._printed[event]) < MAX_SCOPES:
                self._printed[event].setdefault(self._scope(printed), printed)

    def printed(self, event: str) -> dict[Scope, str]:
        return self._printed.get(event.lower(), {})

    def total(self, names: Sequence[str]) -> float:
        return float(sum(self._counts[name].value or 0 for name in names))

    def accesses(self, name: str) -> frozenset[str]:
        parsed = parse_name(name)
        if self.maker == events.AMD and parsed.event == events.GENERIC.event.lower():
            return DATA
        return parsed.accesses

    def covered(self, names: Sequence[str]) -> frozenset[str]:
        return frozenset().union(*map(self.accesses, names))

    def named(self, wanted: Sequence[str]) -> list[Source]:
        """Returns the sources for the events that the user has named.

        A name matches an event exactly as printed, or else stands for that event in each scope.
        """
        folded = {printed.lower(): printed for printed in self._counts}
        exact = [name if name in self._counts else folded.get(name.lower()) for name in wanted]
        if all(exact):
            names = tuple(filter(None, exact))
            return [Source(names, self._joint_scope(names))]
        parsed = [parse_name(name) for name in wanted]
        by_scope = [self.printed(name.event) if name.scope == Scope() else {} for name in parsed]
        return [
            Source(tuple(printed[scope] for printed in by_scope), scope)
            for scope in by_scope[0]
            if all(scope in printed for printed in by_scope)
        ]

    def usual(self, role: str) -> list[Source]:
        """Returns the sources that the role's recipes find in the file, best first.

        A complete count by a lesser event ranks above a partial count by the best event.
        """
        if role == "hypervisor_cycles":
            return self._of_hypervisor()
        recipes = [
            recipe
            for recipe in RECIPES[role]
            if not (recipe is events.GENERIC and self.maker == events.ARM)
        ]
        found = [source for recipe in recipes for source in self._by_recipe(recipe, recipes)]
        return sorted(found, key=lambda source: source.gaps)

    def _of_hypervisor(self) -> list[Source]:
        """Returns the sources of the hypervisor's cycles, those of all privilege levels first.

        The hypervisor runs in the host's kernel and in user mode, whatever the guest's modifiers.
        """
        found = [s for s in self.usual("cycles") if s.scope and s.scope.side == HOST]
        by_scope = {source.scope: source for source in reversed(found) if source.scope}
        for scope, user in by_scope.items():
            if scope.privilege == "u" and (kernel := by_scope.get(scope._replace(privilege="k"))):
                found.append(Source(user.names + kernel.names, scope._replace(privilege="")))
        return sorted(found, key=lambda source: bool(source.scope and source.scope.privilege))

    def _by_recipe(self, recipe: Recipe, others: Sequence[Recipe]) -> Iterator[Source]:
        for scope in self.printed(recipe.spellings(recipe.event)[0][0]):
            source = self._over_sizes(recipe, recipe.event, scope)
            if not recipe.stores or self.covered(source.names) == DATA:
                yield source
                continue
            for other in (recipe, *others):
                if stores := self._counted_stores(other, scope):
                    notes = source.notes + stores.notes
                    gaps = max(source.gaps, stores.gaps, other is not recipe)
                    fault = source.fault or stores.fault
                    yield Source(source.names + stores.names, scope, notes, gaps, fault)
                    break
            else:
                lacking = recipe.spellings(recipe.stores)[0][0]
                gap = f"{source} may cover loads only: there is no count of {lacking}"
                yield source._replace(notes=(*source.notes, gap), gaps=source.gaps + 3)

    def _counted_stores(self, recipe: Recipe, scope: Scope) -> Source | None:
        first = recipe.stores and self.printed(recipe.spellings(recipe.stores)[0][0]).get(scope)
        if recipe.stores and first and self._counts[first].value is not None:
            return self._over_sizes(recipe, recipe.stores, scope)
        return None

    def _over_sizes(self, recipe: Recipe, event: str, scope: Scope) -> Source:
        """Returns the event, or its sum over page sizes. The file must have the first size."""
        (first, *_), *larger = recipe.spellings(event)
        names, absent = [self.printed(first)[scope]], []
        for spellings in larger:
            printed = (self.printed(name).get(scope) for name in spellings)
            counted = [name for name in printed if name and self._counts[name].value is not None]
            names += counted[:1]
            absent += [] if counted else spellings[:1]
        notes = [recipe.note] if recipe.note else []
        if absent:
            notes.append(f"some page sizes are left out: there is no count of {', '.join(absent)}")
        # With THP nearly all walks may be of 2 MiB pages, so a sum without them is unusable.
        fault = None
        if larger and larger[0][0] in absent:
            fault = f"{names[0]} leaves out 2 MiB pages (record {larger[0][0]} too)"
        return Source(tuple(names), scope, tuple(notes), 2 * bool(absent), fault)

    def _scope(self, printed: str) -> Scope:
        scope = parse_name(printed).scope
        return scope._replace(pmu="") if scope.pmu == self._sole_pmu else scope

    def _joint_scope(self, names: Sequence[str]) -> Scope | None:
        scopes = [self._scope(name) for name in names if not parse_name(name).hides_scope]
        if not scopes:
            return None
        pmu, privilege, side = ("+".join(sorted(set(parts))) for parts in zip(*scopes, strict=True))
        # A sum of a guest's and its hypervisor's events belongs to the guest's scope.
        return Scope(pmu, privilege, GUEST if side == f"{GUEST}+{HOST}" else side)
