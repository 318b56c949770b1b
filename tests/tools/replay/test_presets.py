"""A trace replays as the TLB that it was recorded with, though its preset has been corrected."""

import pytest

from .events import READ, Type, detailed, event, life
from .tools import PRECISE

# As the release that let huge pages use all of Golden Cove's L2 stored it.
FORMER = (
    "goldencove:l1_4k=96x6,l1_2m=32x4,l1_1g=8x8,itlb_4k=256x8,itlb_2m=32x8,"
    "l2=2048x16,l2_2m=shared,l2_1g=1024x8,l1_policy=fifo,seed=1,scale=1"
)


def recorded(tools, engine, rounds):
    """Of twelve huge pages in one set, which has 16 ways in all and 8 for them."""
    starts = [n * 128 << 21 for n in range(1, 13)] * rounds
    fields = [(0x401000, va, va, va, va + (1 << 21), 1, 21, READ, 1) for va in starts]
    misses = [detailed(event(Type.MISS, 1, 0, *one)) for one in fields]
    config = PRECISE.replace("precise", engine).replace("broadwell", FORMER)
    return tools.record(life(1, misses), config=config)


@pytest.mark.parametrize(
    ("options", "walks", "l2_2m"), [((), 12, "shared"), (("--tlb", "goldencove"), 24, "half")]
)
def test_only_asking_for_it_gives_the_present_preset(tools, options, walks, l2_2m):
    replay = tools.replay(recorded(tools, "precise", 2), *options)
    [(_, config)] = replay.sections("config")
    assert replay.counters["tlb.walks"] == walks and f"l2_2m={l2_2m}," in config


def test_the_walks_of_the_former_l2_cannot_stand_for_the_present_one_s(tools):
    message = tools.refusal(recorded(tools, "fast", 1), "--tlb", "goldencove", status=2)
    assert "l2_2m is half, not shared" in message
