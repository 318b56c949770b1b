"""The table, the copy and the caches, in cases worked by hand. Frame 0 moves to frame 1."""

from errno import EBUSY, EINVAL, ENOENT, ENOSPC

import pytest

from .driver import LINES, WORDS, Count

SRC, DST = 0, 1
DEVICE = 2
both_variants = pytest.mark.parametrize("cacheable", [False, True])


def test_only_lines_below_the_pointer_are_redirected(machine):
    m = machine()
    m.store_frame(0, SRC, 2 * WORDS, 22)
    m.store_frame(0, SRC, 3 * WORDS, 33)
    m.migrate(SRC, DST, True)
    m.copy(SRC, 3)
    assert (m.load_frame(1, SRC, 3 * WORDS), m.count(Count.REDIRECTED)) == (33, 0)
    assert (m.load_frame(1, SRC, 2 * WORDS), m.count(Count.REDIRECTED)) == (22, 1)

    m.store_frame(1, SRC, 2 * WORDS, 23)
    m.store_frame(1, SRC, 3 * WORDS, 34)
    m.copy(SRC, LINES - 3)
    m.clear(SRC)
    assert [m.load_frame(0, DST, line * WORDS) for line in (2, 3)] == [23, 34]
    assert [m.load_frame(0, SRC, line * WORDS) for line in (2, 3)] == [22, 34]


def test_slices_copy_in_turn_and_forward_requests(machine):
    # Of two slices, the first has frame 0's even lines and frame 1's odd ones.
    m = machine(slices=2)
    m.migrate(SRC, DST, True)
    remote = 1 + 14 + 40 + 2 * 10
    assert [m.copy_line(SRC) for _ in range(32)] == [remote] * 31 + [remote + 10]
    m.load_frame(0, SRC, 1 * WORDS)
    assert (m.count(Count.REDIRECTED), m.count(Count.FORWARDED)) == (0, 0)
    m.load_frame(0, SRC, 62 * WORDS)
    assert (m.count(Count.REDIRECTED), m.count(Count.FORWARDED)) == (1, 1)

    m.copy(SRC, 31)
    assert not m.copied(SRC)
    assert (m.copy_line(SRC), m.copied(SRC), m.copy_line(SRC)) == (remote, True, -ENOENT)


@both_variants
def test_the_seventeenth_migration_waits_for_a_clear(machine, cacheable):
    m = machine(cacheable=cacheable, slices=4, frames=34)
    assert all(m.migrate(src, src + 17, True) > 0 for src in range(16))
    assert m.migrate(16, 33, True) == -ENOSPC
    m.copy(5)
    m.clear(5)
    assert m.migrate(16, 33, True) > 0


def test_commands_that_would_lose_data_are_refused(machine):
    m = machine()
    assert {m.migrate(*frames, True) for frames in [(0, 0), (0, 4), (4, 0)]} == {-EINVAL}
    m.migrate(SRC, DST, True)
    overlapping = [(SRC, 2), (2, DST), (DST, 2), (2, SRC), (DST, SRC)]
    assert {m.migrate(*frames, True) for frames in overlapping} == {-EBUSY}
    m.copy(SRC, LINES - 1)
    assert [m.clear(frame) for frame in (SRC, DST, 2)] == [-EBUSY, -ENOENT, -ENOENT]


def test_a_core_that_missed_the_notice_is_nacked_once(machine):
    m = machine()
    m.store_frame(0, SRC, 0, 7)
    m.migrate(SRC, DST, True)
    m.copy(SRC, 1)
    assert (m.load_frame(0, SRC, 0), m.count(Count.NACKS)) == (7, 0)
    assert [m.load_frame(1, SRC, 0) for _ in range(3)] == [7, 7, 7]
    assert (m.count(Count.NACKS), m.count(Count.PRIVATE_HITS)) == (1, 0)

    m.copy(SRC, LINES - 1)
    m.clear(SRC)
    m.load_frame(1, SRC, 0)
    m.load_frame(1, SRC, 0)
    assert m.count(Count.PRIVATE_HITS) == 1


def test_a_noncacheable_load_sees_what_its_own_core_cached_before(machine):
    m = machine()
    m.store_frame(0, SRC, 9 * WORDS, 7)
    m.migrate(SRC, DST, True)
    m.load_frame(0, SRC, 0)
    assert m.load_frame(0, SRC, 9 * WORDS) == 7


@both_variants
@pytest.mark.parametrize("old", [1, DEVICE])
def test_the_two_mappings_see_each_others_stores(machine, cacheable, old):
    m = machine(cacheable=cacheable)
    m.migrate(SRC, DST, not cacheable)
    m.copy(SRC, 0 if cacheable else LINES)
    m.store_frame(0, DST, 0, 1)
    assert m.load_frame(old, SRC, 0) == 1
    m.store_frame(old, SRC, 0, 2)
    assert m.load_frame(0, DST, 0) == 2


def test_a_line_is_cached_under_one_mapping_at_a_time(machine):
    m = machine(cacheable=True)
    m.migrate(SRC, DST, False)
    assert m.copy_line(SRC) == -ENOENT
    for core, frame in [(0, SRC), (0, SRC), (1, DST), (1, DST), (0, SRC)]:
        m.load_frame(core, frame, 0)
    assert (m.count(Count.PRIVATE_HITS), m.count(Count.ALIASES_DROPPED)) == (2, 2)


def test_the_copy_skips_a_modified_destination_line_and_keeps_an_evicted_one(machine):
    m = machine(cacheable=True, private_lines=1)
    m.store_frame(1, SRC, WORDS + 1, 5)
    m.migrate(SRC, DST, False)
    m.store_frame(0, DST, 0, 6)
    m.store_frame(0, DST, WORDS, 7)
    m.migrate(SRC, DST, True)
    m.copy(SRC)
    m.clear(SRC)
    assert (m.count(Count.LINES_COPIED), m.count(Count.LINES_SKIPPED)) == (63, 1)
    assert [m.load_frame(1, DST, word) for word in (0, WORDS, WORDS + 1)] == [6, 7, 5]


@both_variants
def test_what_the_destination_held_before_is_gone(machine, cacheable):
    m = machine(cacheable=cacheable)
    m.store_frame(0, SRC, 0, 7)
    m.store_frame(1, DST, 0, 666)
    m.migrate(SRC, DST, True)
    m.copy(SRC)
    assert m.load_frame(1, DST, 0) == 7
