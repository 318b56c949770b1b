"""The kernel's steps, in cases worked by hand. Page 0 moves from frame 0 to frame 1."""

from errno import EAGAIN, EBUSY, EFAULT, EINVAL, ENOENT, EPERM

import pytest

from .driver import Count

PAGE, SRC, DST = 0, 0, 1
DEVICE = 2
INVLPG, LLC = 250, 40


def test_noncacheable_copies_then_invalidates(machine):
    m = machine()
    m.start_hardware(PAGE, DST)
    assert (m.enter_kernel(1), m.frame_of(PAGE)) == (0, SRC)
    m.copy(SRC)
    assert (m.enter_kernel(1), m.frame_of(PAGE)) == (LLC + INVLPG, DST)
    assert (m.enter_kernel(1), m.frame_is_free(SRC)) == (0, False)
    assert (m.enter_kernel(0), m.frame_is_free(SRC)) == (INVLPG + LLC, True)


def test_cacheable_invalidates_then_copies(machine):
    m = machine(cacheable=True)
    m.start_hardware(PAGE, DST)
    assert m.frame_of(PAGE) == DST
    assert (m.enter_kernel(1), m.copy_line(SRC)) == (INVLPG, -ENOENT)
    assert m.enter_kernel(0) == INVLPG + LLC
    m.copy(SRC)
    assert (m.enter_kernel(1), m.frame_is_free(SRC)) == (LLC, True)


@pytest.mark.parametrize("cacheable", [False, True])
def test_the_source_is_kept_for_the_device_and_then_reused(machine, cacheable):
    m = machine(cacheable=cacheable, pinned=1)

    def run_the_cores():
        for core in (0, 1, 0):
            while m.copy_line(SRC) > 0:
                pass
            m.enter_kernel(core)

    m.store(DEVICE, PAGE, 0, 1)
    m.start_hardware(PAGE, DST)
    run_the_cores()
    assert m.count(Count.CLEARS) == 0
    m.store(DEVICE, PAGE, 0, 2)
    m.drain_device_queue()
    run_the_cores()
    assert m.frame_is_free(SRC)
    m.store_frame(0, SRC, 0, 666)
    assert [m.load(agent, PAGE, 0) for agent in (0, 1, DEVICE)] == [2, 2, 2]


def test_a_clear_before_the_last_invalidation_leaves_a_core_with_stale_data(machine):
    m = machine()
    m.store(1, PAGE, 0, 1)
    m.start_hardware(PAGE, DST)
    m.copy(SRC)
    m.enter_kernel(0)
    m.store(0, PAGE, 0, 2)
    assert m.load(1, PAGE, 0) == 2
    m.clear(SRC)
    assert m.load(1, PAGE, 0) == 1


def test_software_blocks_the_page_and_keeps_a_store_that_beat_the_ipi(machine):
    m = machine(cores=3)
    m.load(2, PAGE, 0)
    m.start_software(PAGE, DST)
    assert [m.step_software(PAGE) for _ in range(2)] == [INVLPG, 500]
    assert (m.load(1, PAGE, 0), m.store(2, PAGE, 0, 7)) == (-EAGAIN, 7)
    assert [m.step_software(PAGE) for _ in range(2)] == [500 + 1000 + INVLPG + LLC, 1300]
    assert m.load(2, PAGE, 0) == -EAGAIN
    assert [m.step_software(PAGE) for _ in range(2)] == [LLC, -ENOENT]
    assert (m.load(1, PAGE, 0), m.frame_of(PAGE), m.frame_is_free(SRC)) == (7, DST, True)


def test_what_cannot_move_is_refused(machine):
    m = machine(pages=2, pinned=1)
    assert (m.start_software(0, 2), m.load(DEVICE, 1, 0)) == (-EPERM, -EFAULT)
    assert (m.start_hardware(0, 1), m.start_hardware(0, 4)) == (-EBUSY, -EINVAL)
    assert m.start_hardware(0, 2) > 0
    assert (m.start_hardware(0, 3), m.start_software(1, 2)) == (-EBUSY, -EBUSY)
