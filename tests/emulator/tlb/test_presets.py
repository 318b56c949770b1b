"""The TLB's presets, and levels that share their entries."""

import random
from fractions import Fraction

import pytest

from ..driver import GIANT, HUGE, PAGE, Access, Engine, Invalidation, Lookup, Miss, Page, spec_of
from ..tlb_reference import HALF, SHARED, Tlb

L1, L2, WALK = Lookup
LEVELS = ["l1_4k", "l1_2m", "l1_1g", "itlb_4k", "itlb_2m", "l2", "l2_2m", "l2_1g", "itlb_l2"]
PRESETS = {
    "broadwell": "64x4 32x4 4x4 128x8 8x8 1536x6 shared 16x4",
    "sandybridge": "64x4 32x4 4x4 128x4 8x8 512x4 0 0",
    "opteron10h": "48 shared shared 32 16 512x4 128x2 16x8 512x4",
    "goldencove": "96x6 32x4 8x8 256x8 32x8 2048x16 half half",
    "zen4": "72 shared shared 64 shared 3072x24 shared 64 512x4",
    "minimal": "1x1 1x1 1x1 1x1 1x1 1536x6 shared 16x4",
}


def settings_of(description: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in description.split()[1].split(":")[1].split(","))


def scaled(text: str, scale: str) -> str:
    if text in (SHARED, HALF, "0"):
        return text
    entries, _, ways = text.partition("x")
    entries, step = int(entries), int(ways or 1)
    least = -(-min(entries, 8) // step) * step
    return f"{max(entries * Fraction(scale) // step * step, least)}x{ways}".rstrip("x")


def levels_of(preset: str, scale: str) -> dict[str, str]:
    texts = PRESETS[preset].split()
    return {level: scaled(text, scale) for level, text in zip(LEVELS, texts, strict=False)}


def geometry_of(text: str):
    numbers = text.split("x")
    return text if text in (SHARED, HALF) else (int(numbers[0]), int(numbers[-1]))


@pytest.mark.parametrize("preset", PRESETS)
def test_sizes_at_any_scale(emu, preset):
    for scale in ("1", "0.001", "0.03125", "0.3", "2.5"):
        description = emu.create(f"{preset}:scale={scale}")
        policy = "random" if preset == "opteron10h" else "fifo"
        others = {"l1_policy": policy, "seed": "1", "scale": "1"}
        assert settings_of(description) == levels_of(preset, scale) | others
        assert emu.create(description.split()[1]) == description


def test_a_shared_l1_holds_pages_of_every_size_and_tells_them_apart(emu):
    emu.create("zen4:l1_4k=3")
    results = [emu.access(Miss(1 << shift, shift)) for shift in (12, 21, 30)]
    assert results == [(WALK, None)] * 3
    assert emu.access(Miss(2 * GIANT, 30)) == (WALK, Page(PAGE, 12))
    assert emu.access(Miss(PAGE)) == (L2, Page(HUGE, 21))


@pytest.mark.parametrize("newcomer", [Miss(0), Miss(GIANT, 30, Access.FETCH)])
def test_a_victim_of_another_size_stays_resident_if_its_own_itlb_has_it(emu, newcomer):
    emu.create("opteron10h:l1_4k=1", sees_hits=True)
    emu.access(Miss(HUGE, 21, Access.FETCH))
    emu.access(Miss(HUGE, 21))
    assert emu.access(newcomer)[1] is None


@pytest.mark.parametrize(
    ("l2_2m", "huge", "small"), [("shared", L2, WALK), ("2", L2, L2), ("0", WALK, L2)]
)
def test_where_huge_pages_go_in_the_l2(emu, l2_2m, huge, small):
    emu.create(f"minimal:l2=2,l2_2m={l2_2m}")
    misses = [Miss(0), Miss(PAGE), Miss(HUGE, 21), Miss(2 * HUGE, 21), Miss(HUGE, 21), Miss(0)]
    assert [emu.access(miss)[0] for miss in misses][-2:] == [huge, small]


ENGINES = pytest.mark.parametrize("engine", [Engine.PRECISE, Engine.FAST], ids=["precise", "fast"])
# As results and traces stored them before the presets had been checked.
FORMER = {
    "goldencove": "96x6 32x4 8x8 256x8 32x8 2048x16 shared 1024x8",
    "zen4": "72 shared shared 64 shared 3072x24 shared 0",
    "opteron10h": "64 shared shared 32 16 512x4 128x2 16x8",
}


def walks_of(emu, misses) -> int:
    before = emu.read()["tlb.walks"]
    for miss in misses:
        emu.access(miss)
    return emu.read()["tlb.walks"] - before


def pages(count: int, shift: int, stride=1, access=Access.READ) -> list[Miss]:
    """The sizes lie apart, and all start in the first set."""
    return [Miss((shift << 42) + (n * stride << shift), shift, access) for n in range(count)]


@ENGINES
def test_golden_cove_misses_a_third_of_1536_huge_pages(emu, engine):
    """The L1's 32 entries add little to the 1,024."""
    emu.create("goldencove", "none", engine=engine)
    huge = pages(1536, 21)
    walks_of(emu, huge)
    assert walks_of(emu, random.Random(1).choices(huge, k=3000)) == pytest.approx(1000, rel=0.07)


@ENGINES
@pytest.mark.parametrize(
    ("small", "huge", "giant", "fit"),
    [
        *((16, 0, 0, True), (0, 8, 0, True), (0, 0, 8, True)),
        *((17, 0, 0, False), (0, 9, 0, False), (0, 0, 9, False)),
        *((8, 8, 0, True), (8, 0, 8, True), (0, 8, 8, True), (6, 5, 5, True)),
        *((9, 8, 0, False), (9, 0, 8, False), (1, 8, 8, False)),
    ],
)
def test_what_a_set_of_golden_cove_s_two_arrays_holds(emu, engine, small, huge, giant, fit):
    emu.create("goldencove:l1_4k=1,l1_2m=shared,l1_1g=shared", "none", engine=engine)
    misses = pages(small, 12, 128) + pages(huge, 21, 128) + pages(giant, 30, 128)
    # A small page may first have to move out of the array that a larger one needs.
    walks_of(emu, 4 * misses)
    assert (walks_of(emu, misses) == 0) == fit


def test_a_random_victim_is_of_the_newcomer_s_half(emu):
    emu.create("goldencove:l2=4x4,l1_policy=random", "none", engine=Engine.FAST)
    walks_of(emu, pages(2, 21) + pages(2, 30))
    for shift in (21, 30):
        assert {emu.access(miss)[1].shift for miss in pages(20, shift)[2:]} == {shift}
    victims = [emu.access(miss)[1].shift for miss in pages(40, 12)]
    assert (victims.count(21), victims.count(30)) == (2, 2)


@ENGINES
@pytest.mark.parametrize(("giant", "walks"), [(64, 0), (65, 65)])
def test_zen_4_keeps_64_giant_pages_that_small_ones_push_out_of_its_l1(emu, engine, giant, walks):
    emu.create("zen4", "none", engine=engine)
    walks_of(emu, pages(giant, 30) + pages(72, 12))
    assert walks_of(emu, pages(giant, 30)) == walks


@ENGINES
@pytest.mark.parametrize(("preset", "walks"), [("zen4", 0), ("opteron10h", 0), ("broadwell", 1)])
def test_code_evicts_data_from_the_l2_only_if_they_share_it(emu, engine, preset, walks):
    emu.create(f"{preset}:l1_4k=1,l2=2,l1_policy=fifo", "none", engine=engine)
    data, other, *code = pages(2, 12) + pages(4, 12, access=Access.FETCH)[2:]
    walks_of(emu, [data, other, *code])
    assert walks_of(emu, [data]) == walks


@pytest.mark.parametrize("preset", FORMER)
def test_a_stored_spec_keeps_its_meaning(emu, preset):
    levels = dict(zip(LEVELS, FORMER[preset].split(), strict=False))
    stored = spec_of(preset, **levels, l1_policy="fifo", seed=1, scale=1)
    assert emu.create(f"{preset}:l1_policy=fifo", "none").split()[1] != stored
    assert emu.create(stored, "none").split()[1] == stored
    check_against(emu, Tlb({key: geometry_of(text) for key, text in levels.items()}), preset)


def test_a_printed_spec_keeps_code_in_a_shared_l2(emu):
    description = emu.create("zen4:itlb_l2=shared")
    assert "itlb_l2" not in description and emu.create(description.split()[1]) == description


@pytest.mark.parametrize("scale", ["1", "0.03125"])
@ENGINES
@pytest.mark.parametrize("preset", PRESETS)
def test_agrees_with_the_reference(emu, preset, engine, scale):
    """The reference has no random policy."""
    emu.create(f"{preset}:scale={scale},l1_policy=fifo", "none", engine=engine)
    geometry = {level: geometry_of(text) for level, text in levels_of(preset, scale).items()}
    check_against(emu, Tlb(geometry, engine), preset)


def check_against(emu, reference: Tlb, seed: str) -> None:
    rng = random.Random(seed)
    for _ in range(600):
        # Most pages crowd into one set of each level, so that even the largest evict.
        shift = rng.choice([12, 12, 21, 30])
        va = (768 * rng.randrange(40) + (rng.random() < 0.1)) << shift
        if rng.random() < 0.02:
            inval = Invalidation(va, va + (2 << shift), shift, rng.random() < 0.05)
            assert emu.invalidate(inval) == reference.invalidate(inval)
        else:
            miss = Miss(va, shift, rng.choice(list(Access)))
            assert emu.access(miss) == reference.access(miss)
    assert emu.resident() == reference.resident()
    assert emu.group("tlb") == reference.counters
