"""The TLB and the models together."""

import errno
import itertools
import random

from .driver import PAGE, Access, Change, Lookup, Miss, Refused, Region
from .streams import remapping_stream

MODELS = ["range", "spot", "segment", "spot:name=small,entries=2,ways=2"]


def run(emu, models):
    """Returns the counters, and how many accesses missed the L1s."""
    emu.create("broadwell:scale=0.01", " ".join(models))
    emu.region(Region(Change.NEW, 0, 100 * PAGE, 0))
    rng, traps = random.Random(1), 0
    for record in remapping_stream(seed=1, length=800):
        if isinstance(record, Miss):
            lookup, _ = emu.access(record._replace(access=rng.choice(list(Access))))
            traps += lookup != Lookup.RESIDENT
        else:
            emu.invalidate(record)
    return emu.read(now=100), traps


def test_outcomes_add_up(emu):
    counters, traps = run(emu, MODELS)

    def total(group, *names):
        assert all(counters[f"{group}.{name}"] for name in names), "the stream is too tame"
        return sum(counters[f"{group}.{name}"] for name in names)

    assert total("tlb", "l1_misses", "itlb_misses", "kernel_misses") == traps
    assert total("range", "hits", "misses") == counters["tlb.walks"]
    assert total("spot", "correct", "mispredicted", "unpredicted") == counters["tlb.walks"]
    assert total("segment", "hits", "misses") == counters["tlb.walks"]
    assert total("segment", "ideal_hits", "ideal_misses") == counters["tlb.walks"]


def test_no_model_changes_the_counters_of_another(emu):
    together, _ = run(emu, MODELS)
    assert together["small.correct"] != together["spot.correct"]
    for models in [*([model] for model in MODELS), MODELS[::-1]]:
        assert run(emu, models)[0].items() <= together.items()


def test_counters_come_in_the_order_of_the_models(emu):
    emu.create(models="segment range:name=tiny")
    groups = [group for group, _ in itertools.groupby(key.split(".")[0] for key in emu.read())]
    assert groups == ["tlb", "segment", "tiny"]


def test_any_allocation_may_fail(emu):
    """The sanitizer looks for leaks when the driver exits."""
    for allocation in itertools.count(1):
        try:
            emu.create(failing_allocation=allocation)
        except Refused as refusal:
            assert refusal.errno == errno.ENOMEM
            assert str(refusal).startswith("not enough memory")
        else:
            break
    assert allocation > 1
    assert emu.access(Miss(0))[0] == Lookup.WALK
