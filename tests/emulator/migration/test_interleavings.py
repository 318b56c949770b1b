"""Seeded random loads, stores and steps of migration. driver.c holds the flat memory."""

import pytest

from .driver import Count

STEPS = 30_000
SHAPES = {
    # Lines stay cached across a migration, and TLBs keep the old mapping until told.
    "roomy": {"pages": 3, "pinned": 2, "frames": 6, "private_lines": 256},
    "cramped": {"pages": 3, "pinned": 2, "frames": 6, "private_lines": 4, "tlb_entries": 2},
    "crowded": {"pages": 24, "pinned": 20, "frames": 48, "private_lines": 64, "tlb_entries": 16},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("slices", range(1, 9))
@pytest.mark.parametrize("cacheable", [False, True])
def test_every_load_reads_what_flat_memory_would(machine, cacheable, slices, shape):
    m = machine(cacheable=cacheable, cores=2 + slices % 3, slices=slices, **SHAPES[shape])
    assert m.interleave(slices, STEPS) > STEPS // 2

    # Or the run would prove little.
    assert m.count(Count.CLEARS) >= 30
    unseen = {Count.NACKS} if cacheable else {Count.ALIASES_DROPPED, Count.LINES_SKIPPED}
    if slices == 1:
        unseen.add(Count.FORWARDED)
    if shape != "crowded":
        unseen.add(Count.TABLE_FULL)
    assert {counter for counter in Count if not m.count(counter)} == unseen
