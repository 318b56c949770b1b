"""Walks by mapping and by PC."""

import random

import pytest

from . import references
from .driver import GIANT, PAGE, TOP, Change, Kind, Miss, Profile, Region

NEW, GROWN, GONE = Change
ANONYMOUS = "[anonymous]"


def region(emu, change, first, end, name=None, file_offset=0, kind=Kind.ANONYMOUS):
    kind = kind if name is None else Kind.NAMED
    emu.region(Region(change, first * PAGE, end * PAGE, 0, kind, file_offset, name))


def touch(emu, *pages, pc=0):
    for page in pages:
        emu.walk(Miss(page * PAGE, pc=pc))


def row(first, end, name=ANONYMOUS):
    return first * PAGE, end * PAGE, name


def test_rows_outlive_an_exec_that_reuses_their_addresses(emu):
    emu.create()
    for program, walks in (("/bin/a", 1), ("/bin/b", 2)):
        emu.region(Region(GONE, 0, TOP))
        region(emu, NEW, 1, 3, program, 0x5000)
        region(emu, NEW, 10, 10 + walks)
        touch(emu, *[10] * walks, 99, pc=0x2010)
    assert emu.profile() == Profile(
        {row(10, 11): 1, row(10, 12): 2},
        {(0x2010, 0x6010, "/bin/a"): 2, (0x2010, 0x6010, "/bin/b"): 3},
        other_mappings=2,
    )


def test_many_files_at_one_address_keep_their_rows(emu):
    emu.create()
    emu.churn(Miss(PAGE, pc=PAGE), 100, walks=2, prefix="/plugin")
    names = [f"/plugin{n}" for n in range(100)]
    assert emu.profile() == Profile(
        {row(1, 2, name): 2 for name in names}, {(PAGE, 0, name): 2 for name in names}
    )


def test_a_heap_that_grows_and_shrinks_is_one_row_apart_from_its_neighbour(emu):
    emu.create()
    region(emu, NEW, 5, 10)
    for change, first, end in ((GROWN, 10, 12), (GROWN, 12, 20), (GONE, 14, 20), (GROWN, 14, 16)):
        region(emu, change, first, end, kind=Kind.HEAP)
        touch(emu, 10)
    touch(emu, 9, 15, 16)
    assert emu.profile().mappings == {row(5, 10): 1, row(10, 20, "[heap]"): 5}


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("/a b\\\n\x7f%sé", "/a b\\134\\012\\177%sé"),
        ("", "[unnamed]"),
        pytest.param("\t" * 1023, "\\011" * 1023, id="longest"),
        pytest.param("x" * 2000, "x" * 1023, id="too long"),
    ],
)
def test_a_name_stays_on_its_line(emu, name, printed):
    emu.create()
    region(emu, NEW, 1, 2, name)
    touch(emu, 1, pc=PAGE)
    assert emu.profile() == Profile({row(1, 2, printed): 1}, {(PAGE, 0, printed): 1})


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_the_reference(emu, seed):
    """The names' lengths lie around a multiple of the store's block."""
    emu.create()
    rng, reference = random.Random(seed), references.Profiler()
    names = ["/" + "n" * length for length in (1, 54, 55, 56, 111, 112)]
    pcs = [rng.randrange(40 * PAGE) for _ in range(5)]
    for step in range(200):
        first, size = rng.randrange(32), rng.choice([1, 1, 2, 3, 8, 12])
        change, kind = rng.choice(list(Change)), rng.choice([*Kind, Kind.NAMED, Kind.ANONYMOUS])
        file = rng.randrange(2) * GIANT, rng.choice(names)
        record = Region(change, first * PAGE, (first + size) * PAGE, 0, kind, *file)
        misses = [Miss(rng.randrange(40 * PAGE), pc=rng.choice(pcs)) for _ in range(4)]
        for target in (emu, reference):
            target.region(record)
            for miss in misses:
                target.walk(miss)
        if step % 20 == 19:
            assert emu.profile() == reference.profile()


def test_hot_rows_come_through_a_million_mappings(emu):
    """One hot mapping ends before them, one lives through them, and one comes after."""
    emu.create(models="none")
    emu.churn(Miss(PAGE), 1, walks=5000)
    region(emu, NEW, 2, 3)
    touch(emu, 2)
    emu.churn(Miss(GIANT), 1_000_000, step=PAGE)
    emu.churn(Miss(3 * PAGE), 100, walks=3)
    profile = emu.profile()
    assert [profile.mappings[row(page, page + 1)] for page in (1, 2, 3)] == [5000, 1, 300]
    assert profile.totals() == (1_005_301,) * 2
    assert len(profile.mappings) == 1024 + 1


def test_hot_pcs_displace_lukewarm_ones(emu):
    """They take turns, so without inheriting a weight those in one set would evict each other."""
    emu.create(models="none")
    emu.churn(Miss(0, pc=GIANT), 3000, walks=20, pc_step=3)
    hot = random.Random(0).sample(range(PAGE, GIANT), 100)
    for pc in hot * 60:
        touch(emu, 0, pc=pc)
    profile = emu.profile()
    assert all(30 <= profile.pcs[pc, 0, "[unknown]"] <= 60 for pc in hot)
    assert profile.other_pcs and profile.totals() == (66_000,) * 2


def test_names_of_cold_files_make_room(emu):
    emu.create(models="none")
    emu.churn(Miss(PAGE, pc=PAGE), 1, walks=5000, prefix="/early")
    emu.churn(Miss(GIANT, pc=GIANT), 3000, step=PAGE, pc_step=PAGE, walks=5, prefix="/c" * 100)
    region(emu, NEW, 1, 2, "/late" * 200)
    touch(emu, 1, pc=PAGE)
    profile = emu.profile()
    assert profile.mappings[row(1, 2, "/early0")] == profile.pcs[PAGE, 0, "/early0"] == 5000
    assert profile.mappings[row(1, 2, "/late" * 200)] == 1
    assert "[unnamed]" not in {name for _, _, name in profile.mappings}


def test_mapped_files_past_the_room_for_names_are_unnamed(emu):
    """Each takes 19 of the 1,019 blocks."""
    emu.create()
    names = [f"{page:01023}" for page in range(55)]
    for _ in range(2):
        for page, name in enumerate(names):
            region(emu, NEW, page, page + 1, name)
        region(emu, GONE, 0, 55)
    for page, name in enumerate(names):
        region(emu, NEW, page, page + 1, name)
        touch(emu, page)
    assert [name for _, _, name in sorted(emu.profile().mappings)] == names[:53] + ["[unnamed]"] * 2


@pytest.mark.parametrize("change", [NEW, GONE])
def test_too_many_live_pieces_cost_only_small_cold_ones(emu, change):
    emu.create(models="none")
    region(emu, NEW, 1, 2, "/code")
    region(emu, NEW, 2, 3)
    touch(emu, *[2] * 10)
    region(emu, NEW, 10, 1000)
    small = range(10_000, 20_000, 2)
    if change == GONE:
        region(emu, NEW, small.start + 1, small.stop)
    for page in small:
        region(emu, change, page, page + 1)
    region(emu, NEW, 1000, 2000)
    touch(emu, 2, 10, 1000, pc=PAGE)
    profile = emu.profile()
    assert profile.mappings == {row(2, 3): 11, row(10, 1000): 1, row(1000, 2000): 1}
    assert profile.pcs[PAGE, 0, "/code"] == 3


def test_memory_is_as_documented(emu):
    emu.create("minimal:l2=0", "none")
    assert emu.memory() < 352 * 1024
