"""The direct segment with bad pages. Its hashes are not specified, so it has no exact reference."""

import math
from statistics import mean

import pytest

from .. import references
from ..driver import GIANT, PAGE, Control, Miss, invlpg, walk_in
from ..streams import feed, remapping_stream


def bad_pages(emu, first: int, end: int, offset=0) -> list[int]:
    """Probes with records that offer no range, and so cannot move the segment."""
    probes = {page: Miss(page * PAGE, offset=offset) for page in range(first, end)}
    return [page for page, miss in probes.items() if emu.outcome("escape", miss) == "escaped"]


def swept(emu, pages: int, offset=GIANT) -> dict[str, int]:
    emu.sweep(walk_in(0, pages, offset=offset), pages)
    return emu.group("escape")


@pytest.mark.parametrize("seed", range(2))
def test_it_divides_the_hits_of_the_plain_segment(emu, seed):
    emu.create(models="escape escape:name=sound,bad_pages=0")
    reference = references.RealSegment()
    feed(remapping_stream(seed), emu, reference)
    assert emu.group("sound") == reference.counters
    counters = emu.group("escape")
    assert counters.pop("misses") == reference.counters["misses"]
    assert counters["escaped"] and sum(counters.values()) == reference.counters["hits"]


def test_the_thesis_s_filter_has_the_false_positives_of_the_formula(emu):
    pages, bad, bank, hashes, seeds = GIANT // PAGE, 16, 64, 4, 30
    clear, both_clear = (1 - 1 / bank) ** bad, (1 - 2 / bank) ** bad
    expected = (1 - clear) ** hashes
    assert round(expected, 5) == 0.00246
    # Seeds differ in how many bits each bank has set, and in how many pages those catch.
    bits_variance = bank * (bank - 1) * both_clear + bank * clear - (bank * clear) ** 2
    relative_variance = (1 + bits_variance / (bank * (1 - clear)) ** 2) ** hashes - 1
    relative_variance += 1 / (expected * pages)
    four_standard_errors = 4 * math.sqrt(relative_variance / seeds)  # 12%

    runs = []
    for batch in (range(seeds // 2), range(seeds // 2, seeds)):
        emu.create(models=" ".join(f"escape:name=e{seed},seed={seed}" for seed in batch))
        swept(emu, pages)
        runs += [emu.group(f"e{seed}") for seed in batch]
    rates = [run["false_positives"] / (pages - bad) for run in runs]
    assert mean(rates) == pytest.approx(expected, rel=four_standard_errors)
    assert len(set(rates)) > seeds / 2
    # No false negatives. Two bad pages fall on one frame in one run of 2,200.
    assert [run["escaped"] for run in runs] == [bad] * seeds


@pytest.mark.parametrize(("bits", "hashes"), [(2048, 8), (4096, 1), (96, 3), (2, 1)])
def test_no_filter_lets_a_bad_page_through(emu, bits, hashes):
    """The seed fixes the bad frames, so a filter that holds every page shows them all."""
    everything = "escape:name=full,bad_pages=40,bits=2,hashes=2"
    emu.create(models=f"escape:bad_pages=40,bits={bits},hashes={hashes} {everything}")
    counters = swept(emu, 20000)
    assert counters["escaped"] == 40
    assert emu.group("full") == {"escaped": 40, "false_positives": 20000 - 40}


def test_the_seed_decides(emu):
    def run(seed):
        emu.create(models=f"escape:seed={seed}")
        emu.walk(walk_in(0, 64))
        return bad_pages(emu, 0, 64)

    assert run(0) == run(0) != run(1)


def test_bad_pages_keep_their_fractions_of_a_segment_that_moves(emu):
    emu.create(models="escape:bad_pages=4")
    emu.walk(walk_in(0, 64))
    before = bad_pages(emu, 0, 64)
    emu.walk(walk_in(1000, 1128, offset=GIANT))
    assert before and {(page - 1000) // 2 for page in bad_pages(emu, 1000, 1128, GIANT)} == {
        *before
    }


def test_they_are_drawn_again_after_growth_by_over_a_sixteenth(emu):
    emu.create(models="escape")
    drawn = []
    for end in (64, 68, 69):
        emu.walk(walk_in(0, end))
        drawn.append(bad_pages(emu, 0, end))
    assert drawn[0] == drawn[1] != drawn[2]


def test_they_are_drawn_again_when_it_shrinks(emu):
    emu.create(models="escape:bad_pages=4")
    emu.walk(walk_in(0, 128))
    before = bad_pages(emu, 0, 128)
    emu.invalidate(invlpg(64, 128))
    assert before and bad_pages(emu, 0, 128) == sorted({page // 2 for page in before})


def test_in_a_huge_page_only_the_4_kib_that_missed_is_looked_up(emu):
    emu.create(models="escape")
    small = swept(emu, 1024)
    emu.control(Control.RESET)
    emu.sweep(walk_in(0, 1024, shift=21, offset=GIANT), 1024)
    assert emu.group("escape") == small


def test_threads_share_it(emu):
    emu.create(models="escape:bad_pages=0")
    emu.join(1)
    emu.walk(walk_in(0, 64))
    emu.walk(Miss(PAGE), 1)
    assert emu.group("escape") == {"hits": 2}
