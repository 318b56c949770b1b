"""tlbtrap.linear gives what a report does, which works from the costs that the models declare."""

import random

import pytest

from package.analysis.agile.support import compare, event, run_of, twice
from tlbtrap import linear
from tlbtrap.analysis.agile import designs
from tlbtrap.analysis.agile.exits import REASONS
from tlbtrap.measure.specs import declarations
from tlbtrap.results import schemes

COSTS = {"walk": 97, "walk_4k": 131, "walk_native": 41, "walk_shadow": 43}
NESTED, NATIVE = COSTS["walk"], COSTS["walk_native"]


def direct(function, *shares):
    def cycles(n, walks):
        return function(walks, NATIVE, NESTED, *(sum(map(n.get, one)) / walks for one in shares))

    return cycles


def agile(n, walks):
    more_nested = walks - n["shadow"] - n["switch_1"]
    shares = n["switch_1"] / walks, more_nested / walks
    return linear.agile_paging(walks, NESTED, COSTS["walk_shadow"], *shares) + n["vmm_cycles"]


def asap(n, walks):
    return walks * NESTED * (1 - linear.asap_gain(1, 1 - n["cycles"] / n["baseline_cycles"]))


# By scheme: its cycles from its counters and its walks. With T_ideal = 1, an overhead is cycles.
PAPERS = {
    "range": lambda n, _: linear.range_tlb(n["misses"], NESTED, 1),
    "spot": lambda n, _: linear.spot(n["unpredicted"], n["mispredicted"], NESTED, 1),
    "segment real": lambda n, _: linear.segment(n["misses"], COSTS["walk_4k"], 1),
    "segment ideal": lambda n, m: linear.direct_segment(m, COSTS["walk_4k"], n["ideal_hits"] / m),
    "direct dual": direct(linear.dual_direct, ["both"], ["vmm_only"], ["guest_only"]),
    "direct vmm": direct(linear.vmm_direct, ["both", "vmm_only"]),
    "direct guest": direct(linear.guest_direct, ["both", "guest_only"]),
    "asap": asap,
    "agile": agile,
}


@pytest.mark.parametrize("title", PAPERS)
def test_a_papers_formula_is_the_declared_cost(title):
    declared = *declarations("broadwell", ["all"])[0], *designs.SCHEMES
    [scheme] = (one for one in declared if f"{one.model} {one.variant}".strip() == title)
    rng = random.Random(title)
    keys = *scheme.outcomes, "cycles", "baseline_cycles", "vmm_cycles"
    counts = {key: rng.randrange(1, 10**6) for key in keys}
    walks = sum(counts[key] for key in scheme.outcomes)
    look_up = (COSTS | counts | {schemes.WALKS: walks}).__getitem__
    reported = sum(
        counts[key] * schemes.evaluate(cost, look_up) for key, cost in scheme.outcomes.items()
    )
    assert PAPERS[title](counts, walks) == pytest.approx(reported, rel=1e-9)


def test_agile_pagings_hypervisor_cycles_are_shadows_less_the_exits_that_it_avoids():
    writes = [one for start in (0.2, 0.4, 0.6) for one in twice(start)]
    found = compare(run_of([*writes, event(0.8, "fault")], 2), [0.5]).counters()
    shadow, ours = found["shadow"], found["agile"]
    avoided = [(shadow[f"exits_{why}"] - ours[f"exits_{why}"], 2000) for why in REASONS]
    assert ours["vmm_cycles"] < shadow["vmm_cycles"]
    assert linear.agile_hypervisor(shadow["vmm_cycles"], avoided) == ours["vmm_cycles"]
