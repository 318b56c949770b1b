"""The page walker: where each entry of a walk comes from, and the cycles that they add up to."""

import math
import re

import pytest

from tlbtrap.build.files import PROJECT

from ..address_space import DATA, PageTables, added_by, exact_spec, walks_stream
from ..driver import GIANT, HUGE, PAGE, Engine, Invalidation, Refused, invlpg
from ..streams import feed
from ..walk_references import Walker

PWC, L1, L2, L3, MEMORY = 2, 4, 12, 40, 191  # the ASAP paper's Table 5
KIB = 1024


def check_walk(emu, miss, cycles: int, sources: str) -> None:
    """`sources` go from PL1 up, with "-" for a level below the leaf."""
    served = {f"pl{n}_{source}": 1 for n, source in enumerate(sources.split(), 1) if source != "-"}
    accesses = sum(not key.endswith("_pwc") for key in served)
    assert added_by(emu, "walker", miss) == {"cycles": cycles, "accesses": accesses, **served}


@pytest.mark.parametrize(
    ("levels", "setting", "shift", "cycles", "sources"),
    [
        (4, "real", 12, PWC + 4 * MEMORY, "memory memory memory memory"),
        (4, "real", 21, PWC + 3 * MEMORY, "- memory memory memory"),
        (4, "real", 30, PWC + 2 * MEMORY, "- - memory memory"),
        (5, "real", 12, PWC + 5 * MEMORY, "memory memory memory memory memory"),
        (5, "real", 30, PWC + 3 * MEMORY, "- - memory memory memory"),
        (5, "4", 12, PWC + 4 * MEMORY, "memory memory memory memory"),
    ],
)
def test_a_cold_walk_reads_each_level_from_memory(emu, levels, setting, shift, cycles, sources):
    emu.create(models=exact_spec(levels=setting))
    check_walk(emu, PageTables(levels).miss(0, shift), cycles, sources)


@pytest.mark.parametrize(
    ("levels", "va", "cycles", "sources"),
    [
        (4, 7 * PAGE, PWC + L1, "l1 pwc pwc pwc"),
        (4, 8 * PAGE, PWC + MEMORY, "memory pwc pwc pwc"),
        (4, HUGE, PWC + L1 + MEMORY, "memory l1 pwc pwc"),
        (4, GIANT, PWC + L1 + 2 * MEMORY, "memory memory l1 pwc"),
        (4, 1 << 39, PWC + L1 + 3 * MEMORY, "memory memory memory l1"),
        (5, 1 << 39, PWC + L1 + 3 * MEMORY, "memory memory memory l1 pwc"),
        (5, 1 << 48, PWC + L1 + 4 * MEMORY, "memory memory memory memory l1"),
    ],
)
def test_a_second_walk_starts_where_it_parts_from_the_first(emu, levels, va, cycles, sources):
    """The entry at which they part is in the L1 if it is one of the eight in the first's line."""
    emu.create(models=exact_spec())
    tables = PageTables(levels)
    emu.walk(tables.miss(0))
    check_walk(emu, tables.miss(va), cycles, sources)


@pytest.mark.parametrize(("shift", "sources"), [(21, "- l1 pwc pwc"), (30, "- - l1 pwc")])
def test_a_leaf_is_never_in_a_pwc(emu, shift, sources):
    emu.create(models=exact_spec())
    miss = PageTables().miss(0, shift)
    emu.walk(miss)
    check_walk(emu, miss, PWC + L1, sources)


def test_without_pwcs_every_entry_is_read(emu):
    emu.create(models=exact_spec(pwc_pl2=0, pwc_pl3=0, pwc_pl4=0))
    miss = PageTables(5).miss(0)
    emu.walk(miss)
    check_walk(emu, miss, PWC + 5 * L1, "l1 l1 l1 l1 l1")


@pytest.mark.parametrize(
    ("level", "step", "room", "spared"),
    [
        (2, HUGE, 32, 7 * 4),
        (2, 8 * HUGE, 4, 0),
        (3, GIANT, 4, 0),
        (4, 1 << 39, 2, 0),
        (5, 1 << 48, 2, 0),
    ],
)
def test_the_room_in_each_pwc(emu, level, step, room, spared):
    """A cycle through one entry too many hits only in the other sets."""
    lower, tables = {f"pwc_pl{n}": 0 for n in range(2, min(level, 4))}, PageTables(5)
    for entries, hits in [(room, room), (room + 1, spared)]:
        emu.create(models=exact_spec("walker", **lower))
        feed([tables.miss(i * step) for i in range(entries)] * 2, emu)
        assert emu.read()[f"walker.pl{level}_pwc"] == hits


@pytest.mark.parametrize(
    ("stride", "lines", "latency", "source"),
    [
        (4 * KIB, 7, L1, "l1"),  # 32 KiB over 8 ways
        (4 * KIB, 8, L2, "l2"),
        (16 * KIB, 15, L2, "l2"),  # 256 KiB over 8 ways, so every other line is in the set
        (16 * KIB, 16, L3, "l3"),
        (512 * KIB, 39, L3, "l3"),  # 20 MiB over 20 ways; likewise
        (512 * KIB, 40, MEMORY, "memory"),
    ],
)
def test_data_pushes_an_entry_down_the_caches(emu, stride, lines, latency, source):
    emu.create(models=exact_spec())
    tables = PageTables()
    victim = tables.miss(40 * PAGE)  # in line 5 of its table, whose sets no other entry uses
    emu.walk(victim)
    rival = DATA + victim.entries[0]
    feed((tables.miss(0, offset=rival + (i + 1) * stride) for i in range(lines)), emu)
    check_walk(emu, victim, PWC + latency, f"{source} pwc pwc pwc")


@pytest.mark.parametrize(
    ("inval", "cycles", "sources"),
    [
        (invlpg(0), PWC + 5 * L1, "l1 l1 l1 l1 l1"),
        (invlpg(1 << 30), PWC + 5 * L1, "l1 l1 l1 l1 l1"),
        (Invalidation(everything=True), PWC + 5 * L1, "l1 l1 l1 l1 l1"),
        (Invalidation(PAGE, PAGE), PWC + L1, "l1 pwc pwc pwc pwc"),
    ],
)
def test_any_invlpg_empties_the_pwcs_and_not_the_caches(emu, inval, cycles, sources):
    emu.create(models=exact_spec())
    miss = PageTables(5).miss(0)
    feed([miss, inval], emu)
    check_walk(emu, miss, cycles, sources)


def repeat_one_walk(emu, walks: int) -> None:
    """Its PTE and its data are in neighbouring sets."""
    emu.sweep(PageTables().miss(64), walks, step=0)


@pytest.mark.parametrize("cache", ["l1", "l2", "l3"])
@pytest.mark.parametrize(("ways", "fills"), [(1, 0.8), (1, 16), (4, 10), (8, 16)])
def test_unseen_lines_come_at_random_at_their_rate(emu, cache, ways, fills):
    """The PTE lasts until the next walk if its set gets fewer lines than it has ways."""
    walks, mean = 20_000, fills / (16 // ways)
    chance = sum(math.exp(-mean) * mean**n / math.factorial(n) for n in range(ways))
    swamped = {f"{above}_fills": 10_000 for above in ("l1", "l2") if above < cache}
    settings = {f"{cache}_kib": 1, f"{cache}_ways": ways, f"{cache}_fills": fills}
    emu.create(models=exact_spec("walker", **{"l2_kib": 1} | swamped | settings))
    repeat_one_walk(emu, walks)
    deviation = math.sqrt(walks * chance * (1 - chance))
    assert emu.group("walker")[f"pl1_{cache}"] == pytest.approx(walks * chance, abs=4 * deviation)


def test_a_busy_corunner_sends_every_entry_to_memory_but_spares_the_pwcs(emu):
    emu.create(models="walker:l2_kib=32,l3_kib=40,corunner=10000")
    repeat_one_walk(emu, 100)
    assert emu.group("walker")["cycles"] == (PWC + 4 * MEMORY) + 99 * (PWC + MEMORY)


def test_a_corunner_adds_to_the_fills_of_all_three_caches_and_follows_the_seed(emu):
    settings = {
        "both": {"corunner": 2, "l1_fills": 3, "l2_fills": 0.5},
        "summed": {"l1_fills": 5, "l2_fills": 2.5, "l3_fills": 2},
        "reseeded": {"l1_fills": 5, "l2_fills": 2.5, "l3_fills": 2, "seed": 2},
        "alone": {},
    }
    specs = [exact_spec("walker", name=name, scale=0.02, **one) for name, one in settings.items()]
    emu.create(models=" ".join(specs))
    feed(walks_stream(0, PageTables()), emu)
    assert emu.group("both") == emu.group("summed") != emu.group("reseeded")
    assert emu.group("both")["cycles"] > emu.group("alone")["cycles"]


@pytest.mark.parametrize(
    ("tlb", "engine", "levels"),
    [
        *(
            (tlb, Engine.PRECISE, 4)
            for tlb in ("broadwell", "sandybridge", "opteron10h", "minimal")
        ),
        *((tlb, Engine.FAST, 5) for tlb in ("goldencove", "zen4")),
        ("broadwell", Engine.HARDWARE, 5),
    ],
)
def test_by_default_it_walks_the_levels_of_the_tlb_s_cpu(emu, tlb, engine, levels):
    description = emu.create(tlb, "walker asap", engine=engine)
    emu.walk(PageTables(5).miss(0))
    assert emu.read()["walker.accesses"] == emu.read()["asap.accesses"] == levels
    assert description.count(f"levels={4 if levels == 4 else 'real'},") == 2


def test_the_default_fills_are_the_published_medians(emu):
    table = (PROJECT / "docs/evaluation.md").read_text()
    medians = re.search(r"^\| median +\| (\S+) +\| (\S+) +\| (\S+) ", table, re.MULTILINE).groups()
    fills = {f"l{level}_fills": f"{float(rate):.1f}" for level, rate in enumerate(medians, 1)}
    emu.create(models=f"walker asap {exact_spec(name='given', **fills)} {exact_spec(name='none')}")
    feed(walks_stream(0, PageTables()), emu)
    counters = emu.read()
    assert counters["walker.cycles"] == counters["asap.baseline_cycles"] == counters["given.cycles"]
    assert counters["walker.cycles"] > counters["none.cycles"]


def test_ways_must_divide_the_lines(emu):
    with pytest.raises(Refused, match="l2_ways=3 does not divide the 4096 lines"):
        emu.create(models="walker:l2_ways=3")


SMALL = {"l1_kib": 1, "l1_ways": 2, "l2_kib": 3, "l2_ways": 4, "l3_kib": 9, "l3_ways": 48}
SETTINGS = {
    "default": {},
    "small": SMALL | {"pwc_pl2": "6x2", "pwc_pl3": "3x1", "pwc_pl4": "1"},
    "bare": SMALL | {"pwc_pl2": "0", "pwc_pl3": "0", "pwc_pl4": "0"},
    "gap": SMALL | {"pwc_pl3": "0", "pwc_pl4": "4x2", "levels": "4"},
    "priced": SMALL
    | {"pwc_cycles": 1, "l1_cycles": 5, "l2_cycles": 17, "l3_cycles": 70, "memory_cycles": 300},
    "scaled": {"scale": 0.4375, "l1_kib": 2, "l2_kib": 8, "l3_kib": 40, "pwc_pl3": "7"},
    "tiny": {"scale": 0.001},
}


@pytest.mark.parametrize(("seed", "levels"), [(0, 4), (1, 5), (2, 5)])
def test_agrees_with_the_reference(emu, seed, levels):
    references = {name: Walker(**settings) for name, settings in SETTINGS.items()}
    emu.create(models=" ".join(exact_spec("walker", name=n, **s) for n, s in SETTINGS.items()))
    feed(walks_stream(seed, PageTables(levels)), emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
    sources = ("pwc", "l1", "l2", "l3", "memory")
    possible = {f"pl{n}_{source}" for n in range(1, levels + 1) for source in sources}
    seen = {*references["small"].counters, *references["default"].counters}
    assert possible - seen == {"pl1_pwc"}
