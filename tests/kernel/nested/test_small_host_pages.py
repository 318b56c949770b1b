"""A guest on 4 KiB host pages, with ordered tables."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise

import pytest

from kernel import pagemap
from kernel.guest import WAIT_UNTIL, assert_counters_add_up, parse_counters
from kernel.memory import thp
from kernel.nested import frames
from kernel.nested.conftest import QUICK_CPU
from kernel.page_tables import BASE
from tlbtrap.measure import measurement
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.vm import nested
from tools.replay.events import Type
from tools.replay.reader import Stream

GUPS = "gups", "--size=32M", "--updates=40000", "--start"
SIZE = 16 << 20


@pytest.fixture(
    scope="module", params=["default-kernel", pytest.param("debug-kernel", marks=pytest.mark.long)]
)
def guest(boot_nested, request):
    host = {"thp": "never", "ordered_tables": True, "memory": "3G"}
    host_options = nested._host_vm_options

    def with_two_nodes(options):
        """Pages move between them, and at all, only when a test says."""
        usual = host_options(options)
        more = "numa=fake=2", "numa_balancing=disable", "sysctl.vm.compaction_proactiveness=0"
        return replace(usual, boot_args=(*usual.boot_args, *more))

    # One CPU spares the emulator the interrupts between CPUs, in both guest and host.
    debug = "debug" in request.param
    options = {"debug_kernel": debug, "cpus": 2 if debug else 1, "qemu_cpu": QUICK_CPU}
    machine = boot_nested(host, memory="512M", **options)
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(nested, "_host_vm_options", with_two_nodes)
            stack.enter_context(machine)
        yield machine


def run(guest, *options, command=GUPS):
    return guest.trapped(*command, options=["--stopped", "--no-aslr", *options])[0]


def pause(step):
    """A step of `memory` that waits for the test."""
    return f"sh echo $PPID >/run/at-{step}; while [ ! -e /run/go-{step} ]; do sleep 0.1; done"


def reach(guest, step):
    return int(guest.sh(f"{WAIT_UNTIL} wait_until has . /run/at-{step}; cat /run/at-{step}"))


def finish(guest, step):
    guest.sh(f"{WAIT_UNTIL} cd /run; touch go-{step}; wait_until test -e done; rm at-* go-* done")


def start(guest, tool, *steps):
    guest.sh(f'({tool} -- memory "$@"; touch /run/done) >/run/output 2>&1 </dev/null &', *steps)


def runs_of(translations):
    """The run of pages around each page."""
    return {
        page: (run.first, run.first + run.pages)
        for run in pagemap.runs(translations)
        for page in range(run.first, run.first + run.pages)
    }


def test_translations_are_the_join_of_both_pagemaps_also_after_the_host_migrates(guest):
    trace, sweep = guest.programs / "joined.trace", "verify 0 16M"
    tool = f"tlbtrap-measure --no-children --tlb=minimal --output=/run/counts --record={trace}"
    start(guest, tool, "map 0 16M", "touch 0 16M", sweep, pause(1), sweep, pause(2))
    pid = reach(guest, 1)
    before = frames.joined(guest.vm, pid, BASE, SIZE)
    frames.migrate(guest, frames.of_process(guest.vm, pid, BASE, SIZE).values())
    guest.sh("touch /run/go-1")
    reach(guest, 2)
    after = frames.joined(guest.vm, pid, BASE, SIZE)
    in_guest = runs_of(frames.of_process(guest.vm, pid, BASE, SIZE))
    finish(guest, 2)

    assert len(before) == SIZE >> 12 and all(before[page] != after[page] for page in before)
    events = Stream(trace.read_bytes())
    misses = [e.fields for e in events if e.type == Type.MISS and 0 <= e.fields[1] - BASE < SIZE]
    starts = [n for n, (_, va, *_) in enumerate(misses) if not n or va < misses[n - 1][1]]
    _, first, second = (misses[a:b] for a, b in pairwise([*starts, None]))
    for expected, sweep in ((before, first), (after, second)):
        assert {(va - BASE) >> 12: pa >> 12 for _, va, pa, *_ in sweep} == expected
        joined_runs = runs_of(expected)
        for _, va, _, low, high, *_ in sweep:
            page = (va - BASE) >> 12
            runs = joined_runs[page], in_guest[page]
            both = max(run[0] for run in runs), min(run[1] for run in runs)
            assert ((low - BASE) >> 12, (high - BASE) >> 12) == both
    assert guest.counters("/run/counts")["engine.host_flushes"]


def test_the_sampler_and_the_footprint_have_the_joined_mappings(guest):
    # The footprint is taken at the peak, so that must come after the migration.
    steps = "map 0 16M", "touch 0 8M", pause(1), "touch 8M 8M", "verify 0 16M", pause(2)
    start(guest, "tlbtrap-measure --no-children --paging=ca --output=/run/counts", *steps)
    pid = reach(guest, 1)
    # The host breaks up the guest's run, whose frames it may have happened to keep in order.
    frames.migrate(guest, list(frames.of_process(guest.vm, pid, BASE, SIZE).values())[4::8])
    guest.sh("touch /run/go-1")
    reach(guest, 2)
    sampled = {
        dimensions: parse_counters(
            guest.sh(
                f"tlbtrap-contiguity --duration=0 --bloat-pages=0 --dimensions={dimensions} {pid}"
            )
        )
        for dimensions in (1, 2)
    }
    expected = len(pagemap.runs(frames.joined(guest.vm, pid, BASE, SIZE)))
    finish(guest, 2)

    # Its code and its stack are the rest.
    others = sampled[1]["peak.footprint_pages"] - (SIZE >> 12)
    assert sampled[1]["peak.mappings"] < sampled[2]["peak.mappings"]
    assert expected <= sampled[2]["peak.mappings"] <= expected + others
    assert expected <= guest.counters("/run/counts")["footprint.mappings"] <= expected + others + 8


def test_the_hosts_map_of_the_vm_agrees_with_its_pagemap(guest):
    heading, *lines = guest.vm.on_host(f"cat {guest.vm.files_on_host}/contiguity_map").splitlines()
    runs = [[int(word, 0) for word in line.split()] for line in lines]
    in_host = frames.of_guest(guest.vm)
    # The firmware's ROMs lie over the first megabyte.
    mapped = {gfn + n: pfn + n for gfn, pfn, pages in runs for n in range(pages)}
    common = {gfn for gfn in mapped.keys() & in_host.keys() if gfn >= 256}
    assert heading == "guest_pfn host_pfn pages" and len(common) > 10_000
    assert [gfn for gfn in common if mapped[gfn] != in_host[gfn]] == []


def test_huge_guest_pages_have_the_walks_of_small_ones(guest):
    with thp(guest, "never"):
        small = run(guest)
    with thp(guest, "always"):
        huge = run(guest, "--model=direct")
    assert huge["engine.guest_huge_walks"] > 0.99 * huge["tlb.walks"]
    assert small["engine.guest_huge_walks"] == huge["tlb.walks_2m"] == huge["traps.coarse"] == 0
    assert huge["tlb.walks"] == pytest.approx(small["tlb.walks"], rel=0.01)
    assert huge["direct.accesses_nested"] / huge["tlb.walks"] == pytest.approx(19, abs=0.05)
    assert_counters_add_up(small)


@pytest.mark.parametrize("kind", ["hugetlb", pytest.param("shared", marks=pytest.mark.long)])
def test_a_huge_page_that_cannot_be_split_is_counted_as_coarse(guest, kind):
    mount = {
        "hugetlb": "echo 2 >/proc/sys/vm/nr_hugepages; mount -t hugetlbfs none /run/huge",
        "shared": "mount -t tmpfs -o huge=always none /run/huge",
    }
    guest.sh(f"mkdir /run/huge; {mount[kind]}; fallocate -l 4M /run/huge/file")
    try:
        counters, _ = guest.trapped("touch_file", "/run/huge/file")
    finally:
        guest.sh("umount /run/huge; rmdir /run/huge; echo 0 >/proc/sys/vm/nr_hugepages")
    assert counters["traps.coarse"] >= 2


def test_a_backed_guest_makes_no_hypercall_for_a_miss(guest):
    def hypercalls_of(updates):
        read = f"cat {guest.vm.files_on_host}/hypercalls"
        before = int(guest.vm.on_host(read))
        walks = run(guest, command=(*GUPS, f"--updates={updates}"))["tlb.walks"]
        return int(guest.vm.on_host(read)) - before, walks

    guest.sh("gups --size=400M --updates=0")
    (few_calls, few_walks), (calls, walks) = hypercalls_of(0), hypercalls_of(100_000)
    assert walks - few_walks > 50_000 and calls - few_calls < 500


def test_asap_finds_the_entries_of_both_dimensions(guest):
    models = "--model=asap:ntlb=0", "--model=walker:ntlb=0,pwc_pl2=0,pwc_pl3=0,pwc_pl4=0"
    with thp(guest, "never"):
        ordered, plain = run(guest, *models), run(guest, models[1])
    assert ordered["asap.correct"] >= 0.99 * 2 * ordered["tlb.walks"]
    assert ordered["asap.host_correct"] >= 0.99 * ordered["asap.host_prefetches"] > 0
    assert ordered["asap.cycles"] < ordered["asap.baseline_cycles"]
    assert plain["walker.accesses"] == 24 * plain["tlb.walks"]


def test_without_disclosure_a_result_says_that_it_has_one_dimension(guest):
    def measure():
        machine, trap = GuestMachine(guest.vm), Request.resolve(RunOptions(thp="never"))
        return measurement.measure_command(machine, ["true"], trap)

    switch = f"{guest.vm.files_on_host}/disclose_frames"
    guest.vm.on_host(f"echo 0 >{switch}")
    try:
        hidden = measure()
        refusal = guest.sh(
            "! tlbtrap-contiguity --dimensions=2 -- true 2>&1; ! cat /proc/host_frames"
        )
    finally:
        guest.vm.on_host(f"echo 1 >{switch}")
    shown = measure()
    assert (hidden.configuration.dimensions, shown.configuration.dimensions) == (1, 2)
    assert "one dimension only" in hidden.gaps()[0] and "one dimension only" in refusal
    assert shown.gaps() == []


def test_the_module_can_be_loaded_again(guest):
    guest.sh("rmmod tlbtrap; insmod /run/tlbtrap/kernel/tlbtrap.ko")
    counters = run(guest)
    assert counters["tlb.walks"] > 30_000 and counters["traps.unbacked"] == 0
