"""Threads that share a TLB, and threads that each have their own."""

import pytest

from kernel.guest import PRIVATE_TLBS, WAIT_UNTIL, assert_counters_add_up
from kernel.reference import Pattern, reference, tlb_spec
from vcpus import vcpus_apart, vcpus_together

THREADS = 4
L1, L2 = (64, 4), (96, 6)


def crowd(guest, kind, pages, accesses, flags, placement=vcpus_apart):
    command = ["crowd", kind, THREADS, pages, accesses]
    with placement():
        counters, *_ = guest.phase(*command, tlb=tlb_spec(12, L1, L2), flags=flags, snapshot=False)
    assert counters["threads.seen"] == THREADS
    assert_counters_add_up(counters)
    return counters


@pytest.mark.parametrize("kind", ["threads", "early-threads"])
def test_private_tlbs_count_as_if_each_thread_ran_alone(any_guest, kind):
    pages, accesses = 150, 20_000
    counters = crowd(any_guest, kind, pages, accesses, PRIVATE_TLBS)
    alone = [reference(Pattern(12, pages, accesses, seed + 1), L1, L2) for seed in range(THREADS)]
    assert counters["tlb.l1_misses"] == sum(len(misses) for misses, _ in alone)
    assert counters["tlb.walks"] == sum(len(walks) for _, walks in alone)
    assert counters["threads.switches"] > 10 * THREADS and counters["traps.reloaded"] > 0
    assert counters["threads.overlaps"] == 0


@pytest.mark.parametrize(
    "flags, tlbs", [(0, 1), (PRIVATE_TLBS, THREADS)], ids=["shared", "private"]
)
def test_one_threads_fill_serves_the_others_only_in_a_shared_tlb(guest, flags, tlbs):
    pages = L1[0] // 2  # leaves room for what the kernel touches at an exit
    assert crowd(guest, "threads", pages, 20_000, flags)["tlb.l1_misses"] == tlbs * pages


def assert_no_poison_is_lost(guest, placement):
    """However the threads interleave, an access finds its page resident only by chance."""
    pages, accesses = 4000, 4000
    counters = crowd(guest, "threads", pages, accesses, 0, placement)
    expected = THREADS * accesses * (1 - L1[0] / pages)
    # A thread that is preempted in a trap loses its page to the others, and misses again.
    first_misses = counters["tlb.l1_misses"] - counters["engine.repeated_misses"]
    assert first_misses == pytest.approx(expected, rel=0.005)
    return first_misses


def test_racing_threads_lose_no_poison(any_guest):
    assert_no_poison_is_lost(any_guest, vcpus_apart)


def test_evictions_do_not_wait_for_a_cpu_that_is_not_running(guest):
    def shootdowns():
        return sum(map(int, guest.sh("grep TLB: /proc/interrupts").split()[1:-2]))

    before = shootdowns()
    misses = assert_no_poison_is_lost(guest, vcpus_together)
    # One that waited would be answered, and the next would need an interrupt of its own.
    assert shootdowns() - before < misses / 2


def overtaken(guest, engine, tlb):
    # With rseq, the kernel would trap in between, and the instruction would lose its pages.
    command = ["env", "GLIBC_TUNABLES=glibc.pthread.rseq=0", "overtaken"]
    options = ["--threads=shared", "--engine", engine, "--tlb", f"broadwell:{tlb}"]
    with vcpus_apart():
        counters, output = guest.trapped(*command, options=options)
    assert output == b"copied\n"
    assert_counters_add_up(counters)
    return counters


@pytest.mark.parametrize("engine, tlb", [("precise", "l1_4k=32"), ("fast", "l2=32")])
def test_other_threads_misses_in_mid_instruction_hide_no_page(guest, engine, tlb):
    counters = overtaken(guest, engine, tlb)
    assert counters["engine.spared_evictions"] == 0 < counters["engine.repeated_misses"]


@pytest.mark.parametrize("engine, tlb", [("precise", "l1_4k=1"), ("fast", "l2=1")])
def test_an_overtaken_instruction_with_more_pages_than_ways_makes_progress(guest, engine, tlb):
    assert overtaken(guest, engine, tlb)["engine.spared_evictions"] > 0


@pytest.mark.parametrize("threads, pinned", [("shared", False), ("private", True)])
def test_only_private_tlbs_pin_and_the_program_cannot_tell(any_guest, threads, pinned):
    output = any_guest.sh(
        WAIT_UNTIL
        + """
        real() { cut -d' ' -f39 /proc/$target/stat; }
        seen() { taskset -cp $target | awk '{ print $NF }'; }
        while :; do :; done & target=$!
        tlbtrap-measure --threads $1 --pid $target --output /run/counts & tool=$!
        wait_until test -e /proc/tlbtrap/$target/stats
        seen
        for cpu in 0 1; do taskset -cp $cpu $target >/dev/null; real; seen; done
        taskset -cp 0-1 $target >/dev/null
        kill $tool; wait $tool; seen
        for cpu in 0 1; do taskset -cp $cpu $target >/dev/null; real; done; kill $target
        """,
        threads,
    )
    first, *during, last, on_0, on_1 = output.split()
    real, seen = during[::2], during[1::2]
    assert [first, *seen, last] == ["0,1", "0", "1", "0,1"]
    assert real in ([["0", "0"], ["1", "1"]] if pinned else [["0", "1"]])
    assert (on_0, on_1) == ("0", "1")
