"""The scan's arithmetic, on memory that is laid out by hand."""

import random

import pytest

from package.analysis.scan.machines import (
    ANON,
    CACHE,
    FREE,
    GIB,
    HUGE,
    HUGETLB,
    RAW,
    RESERVED,
    SLAB,
    TABLE,
    Memory,
)
from tlbtrap.analysis.scan import machine, series
from tlbtrap.errors import TlbtrapError

SIZES = {"2M": HUGE, "4M": 2 * HUGE, "32M": 16 * HUGE, "1G": GIB}
ON = "node0.unmovable.spilled_pages 0\n"


def verdicts(scan):
    return [one.verdict for one in scan.gigabytes]


def test_one_page_blocks_its_gigabyte_and_is_named(tmp_path):
    memory = Memory(7)
    for number, flags in enumerate((SLAB, TABLE, RESERVED, RAW, ANON)):
        memory.flags[number * GIB + 5000] = flags
    memory.compound(5 * GIB + 8, 8)
    scan = memory.scan(tmp_path)

    assert verdicts(scan) == [
        *["unmovable"] * 3,
        "unknown",
        "obtainable",
        "unmovable",
        "obtainable",
    ]
    named = [{k: n for k, n in one.pages.items() if k != "free"} for one in scan.gigabytes]
    assert named[:4] == [{"slab": 1}, {"page_table": 1}, {"reserved": 1}, {"unknown": 1}]
    assert named[4:] == [{"movable": 1}, {"buffer": 8}, {}]
    assert (scan.figures["1G.obtainable"], scan.figures["1G.obtainable_at_most"]) == (2, 3)
    assert [one.picture[9] for one in scan.gigabytes] == list("UUU?m..")
    assert (scan.figures["2M.fixed"], scan.figures["blocked.kernel_pages"]) == (3, 12)
    assert scan.figures["blocked.free_pages"] == 5 * HUGE - 12


@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_counted_as_sets_of_frames_would_have_it(tmp_path, seed):
    generator, memory = random.Random(seed), Memory(2)
    frames = generator.sample(range(2 * GIB), 600)
    kinds = {SLAB: frames[:40], RAW: frames[40:80], CACHE: frames[80:]}
    for flags, chosen in kinds.items():
        memory.flags[chosen] = flags
    figures = memory.scan(tmp_path).figures

    for name, size in SIZES.items():
        total = 2 * GIB // size
        touched = [len({frame // size for frame in frames[:end]}) for end in (40, 80, 600)]
        keys = "all", "unmovable", "unmovable_or_unknown", "free", "compactable"
        expected = [total, touched[0], touched[1], total - touched[2], total - touched[1]]
        assert [figures[f"{name}.{key}"] for key in keys] == expected


def test_compaction_makes_no_memory_but_an_allocation_may_reclaim(tmp_path):
    memory = Memory(4)
    memory.flags[:] = CACHE
    memory.flags[::8] = FREE
    memory.flags[3 * GIB : 3 * GIB + 64] = FREE
    memory.available = 2 * GIB + 1
    scan = memory.scan(tmp_path)
    assert (scan.figures["2M.free"], scan.figures["2M.after_compaction"]) == (0, 256)
    assert (scan.figures["1G.after_compaction"], scan.figures["1G.obtainable"]) == (0, 2)
    assert verdicts(scan).count("no_room") == 2 and verdicts(scan)[3] == "obtainable"


def test_a_hole_is_no_memory_whatever_its_flags(tmp_path):
    memory = Memory(5)
    memory.ram = [(1, GIB // 2), (4 * GIB, 5 * GIB)]
    memory.flags[GIB // 2 : 4 * GIB] = memory.flags[0] = RESERVED
    scan = memory.scan(tmp_path)
    assert [(one.pfn, one.verdict) for one in scan.gigabytes] == [
        (0, "hole"),
        (4 * GIB, "obtainable"),
    ]
    assert (scan.figures["pages.all"], scan.figures["pages.reserved"]) == (3 * GIB // 2 - 1, 0)
    assert (scan.figures["2M.all"], scan.figures["2M.compactable"]) == (768, 767)


def test_only_a_whole_gigabyte_of_hugetlb_is_a_gigantic_page(tmp_path):
    memory = Memory(4)
    memory.compound(0, GIB, HUGETLB)
    for first in range(GIB, 2 * GIB, HUGE):
        memory.compound(first, HUGE, HUGETLB)
    scan = memory.scan(tmp_path)
    assert verdicts(scan) == ["gigantic", "no_room", "obtainable", "obtainable"]
    assert scan.figures["pages.gigantic"] == scan.figures["pages.hugetlb"] == GIB


@pytest.mark.parametrize(
    ("contiguitas", "verdict"),
    [(None, "movable_zone"), (ON, "obtainable"), (ON.replace(" 0", " 3"), "unknown")],
)
def test_the_movable_zone_gives_gigabytes_only_with_contiguitas(tmp_path, contiguitas, verdict):
    memory = Memory(3, movable_from=3 * GIB // 2, contiguitas=contiguitas)
    memory.flags[2 * GIB + 1] = RAW
    memory.flags[:1000] = SLAB
    scan = memory.scan(tmp_path)
    assert verdicts(scan) == ["unmovable", "zones", verdict]
    assert scan.figures["region.pages"] == 3 * GIB // 2 == scan.figures["region.free_pages"] + 1000


def test_hidden_addresses_mean_that_it_is_not_root(tmp_path):
    proc = Memory(1).write(tmp_path)
    (proc / "iomem").write_text("00000000-00000000 : System RAM\n")
    with pytest.raises(TlbtrapError, match="needs root"):
        machine.read(proc)


def test_a_long_series_is_thinned_and_keeps_its_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "MAX_SAMPLES", 4)
    memory = Memory(1)
    looks = series.Series({}, memory.write(tmp_path))
    for number in range(10):
        memory.flags[:number] = SLAB
        memory.write(tmp_path)
        looks.add()
    assert [sample["pages.slab"] for sample in looks.scan().samples] == [0, 4, 8, 9]
