"""The designs that models judge, and what each model says that its outcomes cost.

A model declares them in its own C file. A result stores them, so that a report needs no model.
"""

import ast
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import key_values
from tlbtrap.terminal.text import printable

FREE = "0"
WALKS = "tlb.walks"
MAX_COST_CHARACTERS = 200

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@dataclass(frozen=True)
class Scheme:
    model: str
    variant: str
    meaning: str
    outcomes: dict[str, str]  # by counter: the cycles that such a walk still takes
    basis: str = WALKS  # the counter that they add up to


@dataclass(frozen=True)
class Metric:
    model: str
    meaning: str
    formula: str
    is_share: bool


# Stored results whose ideal segment has this meaning took the ages of regions from wall time.
IDEAL_BY_WALL_TIME = "removed by one over all long-lived regions, joined"

# For the results that were written before any stored its schemes. This list never grows.
UNSTORED = (
    Scheme("range", "", "removed by a range TLB", {"hits": FREE, "misses": "walk"}),
    Scheme(
        "spot",
        "",
        "hidden by SpOT's correct predictions",
        {"correct": FREE, "mispredicted": "walk + 20", "unpredicted": "walk"},
    ),
    Scheme(
        "segment",
        "real",
        "removed by a direct segment over really contiguous memory",
        {"hits": FREE, "misses": "walk_4k"},
    ),
    Scheme(
        "segment",
        "ideal",
        IDEAL_BY_WALL_TIME,
        {"ideal_hits": FREE, "ideal_misses": "walk_4k"},
    ),
)


def parse(text: str) -> tuple[tuple[Scheme, ...], tuple[Metric, ...]]:
    """The output of tlbtrap-spec --schemes, where each instance repeats its model's."""
    found: dict[str, Scheme] = {}
    metrics = []
    for kind, rest in key_values.pairs(text):
        if kind == "scheme":
            name, _, meaning = rest.partition(" ")
            found[name] = Scheme(*name.partition(".")[::2], meaning, {})
        elif kind == "basis":
            found[name] = replace(found[name], basis=rest)
        elif kind == "outcome":
            counter, _, cost = rest.partition(" ")
            found[name].outcomes[counter] = _checked(cost)
        elif kind == "metric":
            model, _, meaning = rest.partition(" ")
        else:
            metrics.append(Metric(model, meaning, _checked(rest), kind == "share"))
    return tuple(found.values()), tuple(dict.fromkeys(metrics))


def _checked(formula: str) -> str:
    """Before the run, as a result that held it could not be read."""
    try:
        _compile(formula)
    except ValueError as error:
        raise TlbtrapError(printable(f"in a model: {error}"), status=2) from None
    return formula


def check(schemes: Iterable[Scheme], metrics: Iterable[Metric]) -> None:
    """Raises ValueError for a cost or a formula that is not arithmetic."""
    costs = (cost for scheme in schemes for cost in scheme.outcomes.values())
    for formula in (*costs, *(metric.formula for metric in metrics)):
        _compile(formula)


def evaluate(cost: str, look_up: Callable[[str], float]) -> float:
    return _compile(cost)(look_up)


Arithmetic = Callable[[Callable[[str], float]], float]


@cache
def _compile(cost: str) -> Arithmetic:
    """A result may come from anyone, so a cost is never given to eval()."""
    if len(cost) > MAX_COST_CHARACTERS:
        raise ValueError(f"a cost is over {MAX_COST_CHARACTERS} characters long")
    try:
        return _arithmetic(ast.parse(cost, mode="eval").body)
    except (SyntaxError, ValueError):
        raise ValueError(f"the cost '{cost}' is not arithmetic on numbers and names") from None


def _arithmetic(node: ast.expr) -> Arithmetic:
    match node:
        case ast.Constant(value=int() | float() as number):
            return lambda _: float(number)
        case ast.Name() | ast.Attribute(value=ast.Name()):
            name = ast.unparse(node)
            return lambda look_up: look_up(name)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            apply = _OPERATORS[type(node.op)]
            left, right = _arithmetic(node.left), _arithmetic(node.right)
            return lambda look_up: apply(left(look_up), right(look_up))
    raise ValueError
