"""Lists, as short phrases, the assumed costs behind a modelled figure.

A cost is assumed if nothing measured or timed it.
"""

import re
from collections.abc import Iterable

from tlbtrap.results.instances import Design, Instance, instances
from tlbtrap.results.result import Result
from tlbtrap.results.schemes import Metric

_AGILE = "agile"
# These designs switch modes by weighing the accesses of walks against exits.
_WEIGHING = ("shsp", "agile_late")
_ADDED_NUMBER = re.compile(r"(?:^|\+)\s*(\d+(?:\.\d+)?)\s*(?=$|[+)])")


def of_design(design: Design, result: Result) -> list[str]:
    """Returns the assumed costs of a design's model, and the fixed cycles added to its outcomes."""
    found = [
        f"{in_cycles(float(number))} for each {key}"
        for key, cost in design.outcomes
        for number in _ADDED_NUMBER.findall(cost)
        if float(number)
    ]
    return [*of_model(design.instance, result), *found]


def of_metric(name: str, metric: Metric, result: Result) -> list[str]:
    return of_model(name, result) if "cycles" in metric.formula else []


def of_model(name: str, result: Result) -> list[str]:
    """Returns the assumed costs that went into the counters of the instance with this name."""
    for instance in instances(result):
        if instance.name == name:
            return _of_exits(name, result) if instance.model == _AGILE else _latencies(instance)
    return []


def in_cycles(number: float) -> str:
    return f"{number:,.10g} cycle{'' if number == 1 else 's'}"


def legend(by_name: Iterable[tuple[str, str]]) -> list[str]:
    """Returns a legend from pairs of a name and its costs. Names with equal costs share a line."""
    names: dict[str, dict[str, None]] = {}
    for name, costs in by_name:
        if costs:
            names.setdefault(costs, {})[name] = None
    lines = [f"  {', '.join(alike)}: {costs}" for costs, alike in names.items()]
    return ["Assumed costs:", *lines] if lines else []


def joined(costs: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(costs))


def _latencies(instance: Instance) -> list[str]:
    found = re.findall(r"\b(\w*cycles)=(\w+)", instance.spec.partition(":")[2])
    listed = ", ".join(f"{key}={value}" for key, value in found)
    return [f"{listed} in model '{instance.name}'"] if found else []


def _of_exits(name: str, result: Result) -> list[str]:
    """Returns an agile paging design's assumed costs.

    The provenance is not validated when a result is loaded, so it may have any shape.
    """
    how = result.provenance.get(_AGILE)
    settings = {
        key: value
        for key, value in (how.items() if isinstance(how, dict) else ())
        if type(value) is int and 0 <= value < 2**64
    }
    exits, cycles = (result.counters.get(f"{name}.{key}", 0) for key in ("exits", "vmm_cycles"))
    each = cycles / exits if exits else settings.get("exit_cycles")
    found = [] if each is None else [f"{in_cycles(each)} for each exit"]
    if name in _WEIGHING and "access_cycles" in settings:
        found.append(f"{in_cycles(settings['access_cycles'])} for each access, to choose the mode")
    return found
