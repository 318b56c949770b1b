"""SpecTLB under nested paging: its diagonal and its horizontal guesses."""

import pytest

from ..address_space import TABLES
from ..driver import GIANT, HOST_FLUSH, HUGE, PAGE, invlpg, spec_of
from ..guest import GUEST_DATA, Guest, nested_stream, unbacked
from ..streams import feed
from .speculation_references import SpecTlb2d

# A guest's page at this offset is in no reservation, so that there is no diagonal guess.
ASKEW = GUEST_DATA + PAGE


def start(emu, host_shift=12, **settings) -> Guest:
    emu.create(models=spec_of("spectlb_2d", **settings), nested=True)
    return Guest(host_shift)


def outcomes(emu, *misses) -> list[str]:
    return [emu.outcome("spectlb_2d", miss) for miss in misses]


@pytest.mark.parametrize(
    ("offset", "host_distance", "second"),
    [(GUEST_DATA, 0, "diagonal"), (ASKEW, 0, "horizontal"), (GUEST_DATA, PAGE, "unpredicted")],
)
def test_what_the_reservations_of_each_side_give(emu, offset, host_distance, second):
    guest = start(emu)
    guest.move(GUEST_DATA, host_distance)
    misses = (guest.miss(va, offset=offset) for va in (0, PAGE))
    assert outcomes(emu, *misses) == ["unpredicted", second]


def test_a_horizontal_guess_needs_the_guests_tables_too(emu):
    guest = start(emu)
    guest.move(TABLES, PAGE)
    misses = (guest.miss(va, offset=ASKEW) for va in (0, PAGE))
    assert outcomes(emu, *misses) == ["unpredicted"] * 2


@pytest.mark.parametrize("moved", [TABLES, GUEST_DATA], ids=["tables", "data"])
def test_one_wrong_horizontal_guess_is_a_misprediction(emu, moved):
    guest = start(emu)
    emu.walk(guest.miss(0, offset=ASKEW))
    guest.move(moved, HUGE)
    feed([HOST_FLUSH, invlpg(0)], emu)
    assert outcomes(emu, *[guest.miss(0, offset=ASKEW)] * 2) == ["mispredicted", "horizontal"]


def test_a_diagonal_guess_decides_whatever_the_horizontal_ones_are(emu):
    guest = start(emu)
    emu.walk(guest.miss(0))
    guest.move(TABLES, HUGE)
    misses = guest.miss(PAGE), guest.miss(PAGE, offset=ASKEW), guest.miss(PAGE, offset=ASKEW)
    assert outcomes(emu, *misses) == ["diagonal", "mispredicted", "horizontal"]


@pytest.mark.parametrize(
    ("host_shift", "far"), [(12, "unpredicted"), (21, "horizontal"), (30, "horizontal")]
)
def test_huge_host_pages_are_guessed_by_the_gigabyte(emu, host_shift, far):
    guest = start(emu, host_shift)
    misses = (guest.miss(va, offset=ASKEW) for va in (0, 9 * HUGE, GIANT))
    assert outcomes(emu, *misses) == ["unpredicted", far, "unpredicted"]


@pytest.mark.parametrize(("reserved", "second"), [(True, "diagonal"), (False, "horizontal")])
def test_marks_bind_only_the_diagonal_guess(emu, reserved, second):
    guest = start(emu, marking="explicit")
    misses = (guest.miss(va, reserved=reserved) for va in (0, PAGE))
    assert outcomes(emu, *misses) == ["unpredicted", second]


def test_data_with_no_host_address_is_not_guessed(emu):
    miss = unbacked(start(emu).miss(PAGE, offset=ASKEW))
    assert outcomes(emu, miss, miss) == ["unpredicted"] * 2


SETTINGS = {
    "default": {},
    "small": {"entries": 3, "entries_1g": 2},
    "marked": {"marking": "explicit"},
    "only_2m": {"entries_1g": 0},
}


@pytest.mark.parametrize(("seed", "shape"), [(0, (12, 4, 4)), (1, (21, 5, 4)), (2, (30, 4, 5))])
def test_agrees_with_the_reference(emu, seed, shape):
    references = {name: SpecTlb2d(**settings) for name, settings in SETTINGS.items()}
    specs = (spec_of("spectlb_2d", name=name, **settings) for name, settings in SETTINGS.items())
    emu.create(models=" ".join([*specs, "spectlb"]), nested=True)
    feed(nested_stream(seed, Guest(*shape)), emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
    assert len(emu.group("default")) == 4, "the stream is too tame"
    assert emu.group("default")["diagonal"] == emu.group("spectlb")["correct"]
