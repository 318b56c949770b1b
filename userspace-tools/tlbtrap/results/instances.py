"""Lists the model instances in a result, and the designs that each instance judges."""

from typing import NamedTuple

from tlbtrap.results import schemes
from tlbtrap.results.result import Result

NO_MODELS = "none"

Counters = dict[str, int]


class Instance(NamedTuple):
    """A model in a result, with the name that starts its counters' keys."""

    name: str
    model: str
    spec: str


class Design(NamedTuple):
    """One scheme of one model instance. Equal designs of different results share a column."""

    instance: str
    variant: str
    meaning: str
    outcomes: tuple[tuple[str, str], ...]  # each outcome's full counter key, and its cost
    basis: str  # the counter that the outcomes add up to

    @property
    def title(self) -> str:
        return f"{self.instance} {self.variant}".strip()

    @property
    def heading(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.instance, self.variant)))

    @property
    def free(self) -> list[str]:
        return [key for key, cost in self.outcomes if cost == schemes.FREE]

    def saved(self, counters: Counters) -> int | None:
        """Returns the walks that the design removes or hides.

        The number can be negative for a design that replaces the L2 TLB, which may add walks.
        """
        if not self.free or not all(key in counters for key in self.free):
            return None
        free = sum(counters[key] for key in self.free)
        if self.basis == schemes.WALKS:
            return free
        return free - counters.get(self.basis, 0) + counters.get(schemes.WALKS, 0)


def instances(result: Result) -> list[Instance]:
    found = []
    for spec in result.configuration.models:
        if spec == NO_MODELS:
            continue
        model, _, parameters = spec.partition(":")
        values = dict(pair.partition("=")[::2] for pair in parameters.split(","))
        found.append(Instance(values.get("name", model), model, spec))
    return found


def designs(result: Result) -> list[Design]:
    return [
        Design(
            instance.name,
            scheme.variant,
            scheme.meaning,
            tuple((f"{instance.name}.{key}", cost) for key, cost in scheme.outcomes.items()),
            scheme.basis,
        )
        for instance in instances(result)
        for scheme in result.schemes
        if scheme.model == instance.model
    ]


def judged_by_wall_time(result: Result) -> bool:
    return any(design.meaning == schemes.IDEAL_BY_WALL_TIME for design in designs(result))


def shares(result: Result) -> list[Design]:
    """Returns the designs that make some walks free, rather than just shorter."""
    return [design for design in designs(result) if design.free]
