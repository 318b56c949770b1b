"""Virtualized direct segments: the class of each walk, and the accesses of each design."""

import pytest

from ..address_space import added_by
from ..driver import GIANT, HOST_FLUSH, HUGE, PAGE, Invalidation, invlpg
from ..guest import GUEST_DATA, Guest, nested_stream, unbacked
from ..streams import feed
from .direct_reference import Direct

GUEST_SEGMENT = (0, GIANT)
# It holds the guest's tables too.
VMM_SEGMENT = (0, GUEST_DATA + 2 * GIANT)
OUTSIDE = GUEST_DATA + 8 * GIANT
DESIGNS = ("nested", "vmm", "guest", "dual")


def judge(emu, miss) -> tuple:
    """Its class, and its accesses in each of the designs."""
    added = added_by(emu, "direct", miss)
    accesses = [added.pop(f"accesses_{design}", 0) for design in DESIGNS]
    [(name, count)] = added.items()
    assert count == 1
    return name, *accesses


def with_segments(emu, guest=None, spec="direct", host=VMM_SEGMENT) -> Guest:
    emu.create(models=spec, nested=True)
    guest = guest or Guest()
    emu.walk(guest.miss(0, guest=GUEST_SEGMENT, host=host))
    return guest


@pytest.mark.parametrize(
    ("host", "va", "offset", "expected"),
    [
        (VMM_SEGMENT, PAGE, GUEST_DATA, ("both", 24, 4, 4, 0)),
        (VMM_SEGMENT, GIANT, GUEST_DATA, ("vmm_only", 24, 4, 24, 4)),
        (VMM_SEGMENT, GIANT, OUTSIDE, ("neither", 24, 8, 24, 8)),
        ((0, GUEST_DATA + HUGE), HUGE, GUEST_DATA, ("guest_only", 24, 8, 4, 4)),
        # The guest's tables are outside these.
        ((GUEST_DATA, OUTSIDE), PAGE, GUEST_DATA, ("both", 24, 20, 4, 0)),
        ((GUEST_DATA, OUTSIDE), GIANT, OUTSIDE, ("neither", 24, 24, 24, 24)),
    ],
)
def test_the_four_classes(emu, host, va, offset, expected):
    assert judge(emu, with_segments(emu, host=host).miss(va, offset=offset)) == expected


@pytest.mark.parametrize(
    ("shape", "spec", "shift", "accesses"),
    [
        ((12, 4, 4), "direct", 21, (19, 3, 4, 0)),
        ((21, 4, 4), "direct", 12, (19, 4, 3, 0)),
        ((30, 4, 4), "direct", 21, (11, 3, 2, 0)),
        ((12, 5, 5), "direct:levels=real", 12, (35, 5, 5, 0)),
        ((12, 5, 5), "direct", 12, (24, 4, 4, 0)),
    ],
)
def test_accesses_follow_the_real_tables(emu, shape, spec, shift, accesses):
    guest = with_segments(emu, Guest(*shape), spec)
    assert judge(emu, guest.miss(HUGE, shift)) == ("both", *accesses)


def test_each_segment_moves_to_a_strictly_larger_range_of_its_own_side(emu):
    guest = with_segments(emu, host=(GUEST_DATA, GUEST_DATA + GIANT))

    def class_with(guest_size, host_size):
        va, gpa = 4 * GIANT, GUEST_DATA + 4 * GIANT
        return judge(emu, guest.miss(va, guest=(va, va + guest_size), host=(gpa, gpa + host_size)))

    assert class_with(GIANT, GIANT)[0] == "neither"
    assert class_with(GIANT + PAGE, GIANT)[0] == "guest_only"
    assert class_with(PAGE, GIANT + PAGE)[0] == "both"
    assert judge(emu, guest.miss(0))[0] == "neither"


@pytest.mark.parametrize(
    ("inval", "classes"),
    [
        (invlpg(5), ["vmm_only", "both"]),
        (Invalidation(GIANT, 2 * GIANT, everything=True), ["both", "both"]),
        (HOST_FLUSH, ["guest_only", "guest_only"]),
    ],
)
def test_each_segment_is_cut_by_its_own_side(emu, inval, classes):
    guest = with_segments(emu)
    emu.invalidate(inval)
    # The first takes whichever segment is empty, so that neither of the others can.
    emu.walk(guest.miss(8 * GIANT))
    assert [judge(emu, guest.miss(va))[0] for va in (0, HUGE)] == classes


def test_threads_share_the_segments(emu):
    guest = with_segments(emu)
    emu.join(1)
    emu.walk(guest.miss(PAGE), thread=1)
    emu.walk(guest.miss(GIANT), thread=1)
    assert [emu.group("direct").get(name) for name in ("both", "vmm_only")] == [2, 1]


def test_data_with_no_host_address_is_outside_the_vmms_segment(emu):
    miss = unbacked(with_segments(emu).miss(PAGE))
    assert judge(emu, miss)[:2] == ("guest_only", 20)


@pytest.mark.parametrize(("seed", "shape"), [(0, (12, 4, 4)), (1, (21, 5, 4)), (2, (12, 5, 5))])
def test_agrees_with_the_reference(emu, seed, shape):
    emu.create(models="direct:levels=real direct:name=four", nested=True)
    real, four = Direct(), Direct(levels="4")
    feed(nested_stream(seed, Guest(*shape)), emu, real, four)
    assert (emu.group("direct"), emu.group("four")) == (real.counters, four.counters)
    assert len(real.counters) == 8, "the stream is too tame"
