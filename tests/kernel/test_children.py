"""Following a process through exec, and into its children."""

import pytest

from kernel.guest import CHILDREN, assert_counters_add_up, each_process
from kernel.reference import Pattern, reference, tlb_spec

GUPS = "gups --size 16M --updates 50000"
L1, L2 = (64, 4), (96, 6)


def test_each_process_has_its_own_counts_and_they_add_up(any_guest):
    count, pages, accesses = 4, 150, 10_000
    command = ["crowd", "processes", count, pages, accesses]
    phase = any_guest.phase(*command, tlb=tlb_spec(12, L1, L2), flags=CHILDREN, snapshot=False)
    processes = each_process(phase)

    # The first keeps the seed 1, and hands the others out from the top.
    seeds = [1, *range(count, 1, -1)]
    alone = [reference(Pattern(12, pages, accesses, seed), L1, L2) for seed in seeds]
    assert [(p["tlb.l1_misses"], p["tlb.walks"]) for p in processes] == [
        (len(misses), len(walks)) for misses, walks in alone
    ]
    for key in ("traps", "tlb.walks", "range.hits", "spot.correct"):
        assert phase.counters[key] == sum(process[key] for process in processes)
    assert phase.counters["process.children"] == count - 1
    assert_counters_add_up(phase.counters)


def test_trapping_follows_exec(guest):
    direct, _ = guest.trapped(*GUPS.split())
    through_exec, _ = guest.trapped("sh", "-c", f"exec {GUPS}")
    assert (direct["process.execs"], through_exec["process.execs"]) == (1, 2)
    assert through_exec["tlb.walks"] > direct["tlb.walks"] > 30_000


def test_children_are_followed_through_fork_and_vfork(guest):
    direct, _ = guest.trapped(*GUPS.split())
    twice, _ = guest.trapped("sh", "-c", f"{GUPS}; ({GUPS}); true")
    assert (twice["process.children"], twice["process.untrapped_children"]) == (2, 0)
    assert twice["tlb.walks"] == pytest.approx(2 * direct["tlb.walks"], rel=0.02)


def test_children_that_are_left_out_are_counted(guest):
    counters, _ = guest.trapped("sh", "-c", f"{GUPS}; ({GUPS}); true", options=["--no-children"])
    assert (counters["process.children"], counters["process.untrapped_children"]) == (0, 2)
    assert counters["tlb.walks"] < 3000
