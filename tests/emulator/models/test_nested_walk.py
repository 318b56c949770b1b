"""Walks in two dimensions: `walker`, and what `asap` takes off each side."""

import pytest

from ..address_space import SLOTS, TABLES, added_by, exact_spec
from ..driver import GIANT, HOST_FLUSH, HUGE, PAGE, Invalidation, invlpg
from ..guest import GUEST_DATA, Guest, nested_stream, unbacked
from ..streams import feed
from ..walk_references import Asap, Walker

PWC, L1, MEMORY = 2, 4, 191
NO_PWCS = {"pwc_pl2": "0", "pwc_pl3": "0", "pwc_pl4": "0"}
BARE = NO_PWCS | {"ntlb": "0"}


def start(emu, kind="walker", **settings) -> None:
    emu.create(models=exact_spec(kind, name="m", **settings), nested=True)


def walk(emu, miss, *names: str) -> tuple[int, ...]:
    added = added_by(emu, "m", miss)
    return tuple(added.get(name, 0) for name in names)


@pytest.mark.parametrize(
    ("guest_shift", "host_shift", "accesses"),
    [(12, 12, 24), (21, 12, 19), (12, 21, 19), (21, 21, 15), (30, 12, 14), (21, 30, 11)],
)
def test_accesses_with_no_pwc_and_no_nested_tlb(emu, guest_shift, host_shift, accesses):
    start(emu, **BARE)
    miss = Guest(host_shift).miss(0, guest_shift)
    assert [walk(emu, miss, "accesses") for _ in range(2)] == [(accesses,)] * 2


@pytest.mark.parametrize(
    ("levels", "host_levels", "setting", "accesses"),
    [(5, 5, "real", 35), (5, 4, "real", 29), (4, 5, "real", 29), (5, 5, "4", 24)],
)
def test_either_side_may_have_a_fifth_level(emu, levels, host_levels, setting, accesses):
    start(emu, levels=setting, **BARE)
    assert walk(emu, Guest(12, levels, host_levels).miss(0), "accesses") == (accesses,)


def test_a_cold_walk_fills_the_hosts_pwcs_as_it_goes(emu):
    """The guest's four tables are neighbours, and its data is under another PL4 entry."""
    start(emu)
    root, other_table = PWC + PWC + 4 * MEMORY + MEMORY, PWC + PWC + L1 + MEMORY
    assert added_by(emu, "m", Guest().miss(0)) == {
        "cycles": PWC + root + 3 * other_table + PWC + 4 * MEMORY,
        "accesses": 4 + 4 + 3 + 4,
        **{f"pl{level}_memory": 1 for level in (1, 2, 3, 4)},
        **{f"host_pl{level}_memory": 2 for level in (1, 2, 3, 4)},
        **{f"host_pl{level}_pwc": 3 for level in (2, 3, 4)},
        "host_pl1_l1": 3,
    }


@pytest.mark.parametrize(
    ("ntlb", "host_shift", "first", "second"),
    [("16", 12, 0, 4), ("4", 12, 0, 4), ("3", 12, 0, 0), ("0", 12, 0, 0), ("1", 21, 3, 4)],
)
def test_the_nested_tlb_is_lru_and_holds_pages_of_the_hosts_size(
    emu, ntlb, host_shift, first, second
):
    start(emu, ntlb=ntlb, **NO_PWCS)
    miss, host_walk = Guest(host_shift).miss(0), {12: 4, 21: 3}[host_shift]
    for hits in (first, second):
        assert walk(emu, miss, "ntlb_hits", "accesses") == (hits, 4 + (5 - hits) * host_walk)


@pytest.mark.parametrize(("ntlb", "table"), [("16", PWC), ("0", PWC + L1)])
def test_a_warm_walk_still_goes_to_the_host_for_its_data(emu, ntlb, table):
    start(emu, ntlb=ntlb)
    guest = Guest()
    emu.walk(guest.miss(0))
    assert walk(emu, guest.miss(PAGE), "cycles") == (PWC + table + L1 + PWC + L1,)


@pytest.mark.parametrize(
    ("inval", "ntlb_hits", "accesses"),
    [
        (invlpg(0), 4, 4 + 1),
        (Invalidation(0, 1 << 47, everything=True), 4, 4 + 1),
        (HOST_FLUSH, 0, 15),
    ],
)
def test_only_the_hosts_flush_empties_its_side(emu, inval, ntlb_hits, accesses):
    start(emu)
    miss = Guest().miss(0)
    feed([miss, inval], emu)
    assert walk(emu, miss, "ntlb_hits", "accesses") == (ntlb_hits, accesses)


def test_data_with_no_host_address_has_no_host_walk(emu):
    start(emu, **BARE)
    assert walk(emu, unbacked(Guest().miss(0)), "accesses") == (20,)


def ordered(emu, **settings) -> Guest:
    """Starts ASAP with a window on each side, and warms all but the PTEs for `FAR_PAGE`."""
    start(emu, "asap", **settings)
    guest = Guest()
    feed([guest.order(0, 0, 1), guest.order_host(0, GUEST_DATA), guest.miss(0)], emu)
    return guest


FAR_PAGE = 8 * HUGE  # it shares no line of PL1 or PL2 with page 0, on either side
# The guest's PL2 table is in the nested TLB. Its PL1 table takes a host walk of one entry.
TO_THE_PTE = PWC + PWC + MEMORY + (PWC + PWC + MEMORY)
GUEST_PLAIN = TO_THE_PTE + MEMORY
HOST_PLAIN, HOST_PREFETCHED = PWC + 2 * MEMORY, MEMORY + L1


@pytest.mark.parametrize(
    ("side", "cycles", "correct"),
    [
        # The walk waits for the PL2 entry, and that hides the PTE.
        ("guest", MEMORY + (PWC + PWC + MEMORY) + L1 + HOST_PLAIN, (2, 0)),
        ("host", GUEST_PLAIN + HOST_PREFETCHED, (0, 2)),
        ("both", MEMORY + (PWC + PWC + MEMORY) + L1 + HOST_PREFETCHED, (2, 2)),
    ],
)
def test_asap_shortens_the_sides_that_it_is_given(emu, side, cycles, correct):
    miss = ordered(emu, side=side).miss(FAR_PAGE)
    counts = walk(emu, miss, "cycles", "baseline_cycles", "correct", "host_correct")
    assert counts == (cycles, GUEST_PLAIN + HOST_PLAIN, *correct)


def test_asap_gains_nothing_on_tables_that_are_out_of_their_slots(emu):
    start(emu, "asap")
    guest = Guest()
    feed([guest.order(0, 0, 1), guest.order_host(0, GUEST_DATA)], emu)
    for level in (1, 2):
        guest.tables.make_hole(0, level)
        guest.host_tables.make_hole(GUEST_DATA, level)
    cycles, baseline, *wrong = walk(
        emu, guest.miss(0), "cycles", "baseline_cycles", "wrong", "host_wrong"
    )
    assert (cycles, wrong) == (baseline, [2, 2])


def test_a_guests_table_is_out_of_its_slot_once_the_host_moves_it(emu):
    guest = ordered(emu, side="guest")
    guest.move(SLOTS, GIANT)
    assert walk(emu, guest.miss(FAR_PAGE), "correct", "wrong") == (1, 1)


def test_each_side_has_registers_of_its_own_and_every_host_walk_uses_them(emu):
    start(emu, "asap", registers=1, **BARE)
    guest = Guest()
    feed([guest.order(0, 8, 12), guest.order_host(0, TABLES, 2)], emu)
    feed([guest.order_host(1, GUEST_DATA)], emu)
    names = ("uncovered", "host_uncovered", "host_prefetches", "host_correct")
    assert walk(emu, guest.miss(0), *names) == (1, 1, 8, 8)


SMALL = {"l1_kib": 1, "l1_ways": 2, "l2_kib": 3, "l2_ways": 4, "l3_kib": 9, "l3_ways": 48}
WALKERS = {
    "default": {},
    "small": SMALL | {"ntlb": "3", "pwc_pl2": "6x2"},
    "sets": SMALL | {"ntlb": "8x2", "levels": "4", "pwc_pl3": "0"},
    "scaled": {"scale": 0.125, "pwc_cycles": 9},
    "bare": SMALL | BARE,
}
ASAPS = {
    "default": {},
    "small": SMALL | {"registers": 2, "ntlb": "2"},
    "guest": SMALL | {"side": "guest", "prefetch": "p1"},
    "host": SMALL | {"side": "host", "ntlb": "0", "levels": "4"},
    "clusters": SMALL | {"clustered": 5},
}
GUESTS = pytest.mark.parametrize(("seed", "shape"), [(0, (12, 4, 4)), (1, (21, 5, 5))])


def compare(emu, kind, reference, settings, stream) -> dict[str, int]:
    references = {name: reference(**some) for name, some in settings.items()}
    specs = (exact_spec(kind, name=name, **some) for name, some in settings.items())
    emu.create(models=" ".join(specs), nested=True)
    feed(stream, emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
    return emu.group("small")


@GUESTS
def test_the_walker_agrees_with_the_reference(emu, seed, shape):
    counters = compare(emu, "walker", Walker, WALKERS, nested_stream(seed, Guest(*shape)))
    sources = ("pwc", "l1", "l2", "l3", "memory")
    assert {"ntlb_hits", *(f"host_pl2_{source}" for source in sources)} <= counters.keys()


@GUESTS
def test_asap_agrees_with_the_reference(emu, seed, shape):
    counters = compare(emu, "asap", Asap, ASAPS, nested_stream(seed, Guest(*shape)))
    outcomes = ("uncovered", "correct", "wrong")
    assert {*outcomes, *(f"host_{name}" for name in outcomes)} <= counters.keys()
