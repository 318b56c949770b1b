"""tlbtrap-fragment, against the contiguity map, buddyinfo and meminfo."""

from itertools import groupby, pairwise
from typing import NamedTuple

import pytest

from kernel.guest import Guest
from kernel.memory import thp
from tools.contiguity.support import sh
from tools.support import assert_refused

BLOCK = 1024
LOOK = "cat /proc/contiguity_map /proc/buddyinfo /proc/meminfo /proc/zoneinfo"


class Look(NamedTuple):
    runs: list[int]
    blocks: set[int]
    by_order: list[int]  # free pages
    free: int  # with those on per-CPU lists


def parse_look(text):
    lines = [line.split() for line in text.splitlines()]
    runs = [(int(w[2], 16), int(w[3])) for w in lines if len(w) == 4 and w[2].startswith("0x")]
    zones = [map(int, w[4:]) for w in lines if w[0] == "Node" and len(w) == 15]
    free = next(int(w[1]) // 4 for w in lines if w[0] == "MemFree:")
    return Look(
        [pages for _, pages in runs],
        {frame for start, pages in runs for frame in range(start, start + pages, BLOCK)},
        [sum(counts) << order for order, counts in enumerate(zip(*zones, strict=True))],
        free + sum(int(w[1]) for w in lines if w[0] == "count:"),
    )


def under_hog(vm, options, first=":"):
    """The hog's report, and the memory before, during and after."""
    *looks, report = sh(
        vm,
        f"""tlbtrap-fragment --percent 0 >/dev/null; {LOOK}; echo ---
        tlbtrap-fragment {options} --output /run/hog -- sh -c '{first}; {LOOK}'; echo ---
        {LOOK}; echo ---; cat /run/hog""",
    ).split("---\n")
    pairs = {key: int(value) for key, value in map(str.split, report.splitlines())}
    return pairs, *map(parse_look, looks)


def neighbouring_blocks(vm):
    """Of the steps that faults take from one whole block to the next, the share that are short."""
    frames = map(int, vm.run(["./order", "20"]).stdout.split())
    halves = groupby(frame // BLOCK for frame in frames)
    blocks = [block for block, taken in halves if len(list(taken)) == 2]
    steps = [abs(a - b) == 1 for a, b in pairwise(blocks)]
    return sum(steps) / len(steps)


def test_ageing_holds_nothing_and_shuffles_the_blocks(fresh_vm):
    assert neighbouring_blocks(fresh_vm) > 0.5
    report, before, during, _ = under_hog(fresh_vm, "--age")
    assert report["held_pages"] == 0
    assert report["taken_pages"] > 0.7 * before.free
    assert during.free == pytest.approx(before.free, abs=BLOCK)
    assert neighbouring_blocks(fresh_vm) < 0.5


def test_coarse_holds_whole_blocks_in_any_thp_mode_and_through_compaction(fresh_vm):
    compact = "cat /proc/contiguity_map >/run/map; echo 1 >/proc/sys/vm/compact_memory"
    with thp(Guest(fresh_vm, fresh_vm.cwd), "never"):
        report, before, during, after = under_hog(fresh_vm, "--percent 20", compact)
    held = report["held_pages"]
    assert held == pytest.approx(0.2 * before.free, abs=BLOCK)
    assert before.free - during.free == pytest.approx(held, abs=BLOCK)
    assert after.free == pytest.approx(before.free, abs=BLOCK)
    assert report["per_cpu_pages"] <= 512
    assert len(during.runs) >= 12 > len(before.runs)
    # Each 4 MiB held costs one block, not two halves.
    at_start = [int(line.split()[3]) for line in sh(fresh_vm, "cat /run/map").splitlines()[1:]]
    assert sum(before.runs) - sum(at_start) == pytest.approx(held, abs=4 * BLOCK)
    assert "oom_kill 0\n" in sh(fresh_vm, "cat /proc/vmstat")


def test_the_piece_size_is_that_of_the_gaps(fresh_vm):
    report, before, during, _ = under_hog(fresh_vm, "--percent 10 --piece 16M")
    lost = before.blocks - during.blocks
    pieces = {frame for frame in lost if frame % (4 * BLOCK) == 0}
    whole = [frame for frame in pieces if all(frame + i * BLOCK in lost for i in range(4))]
    assert len(whole) == report["held_pages"] // (4 * BLOCK) > 2


def test_fine_leaves_only_small_blocks_even_after_compaction(fresh_vm):
    compact = "echo 1 >/proc/sys/vm/compact_memory"
    report, before, during, after = under_hog(fresh_vm, "--percent 5 --fine", compact)
    assert report["held_pages"] == pytest.approx(0.05 * before.free, rel=0.02)
    assert before.free - during.free == pytest.approx(report["held_pages"], abs=BLOCK)
    assert sum(during.by_order[:8]) > 0.7 * during.free
    assert after.free == pytest.approx(before.free, abs=BLOCK)


def test_a_commands_streams_status_and_signals_pass_through(small_vm):
    hog = ["tlbtrap-fragment", "--percent", "0", "--output", "/run/hog", "--", "sh", "-c"]
    done = small_vm.run([*hog, "cat; exit 3"], input=b"text")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"text", b"")
    assert small_vm.run([*hog, "kill $PPID; exec sleep 20"]).returncode == 143


def test_it_holds_until_its_parent_dies(small_vm):
    sh(
        small_vm,
        """mkfifo /run/report
        pid=$(sh -ec 'tlbtrap-fragment --percent 1 >/run/report &
            while read key pid; [ "$key" != ready ]; do [ "$key" ]; done </run/report
            kill -0 $pid; echo $pid')
        for try in $(seq 400); do grep -qs VmRSS /proc/$pid/status || exit 0; sleep 0.05; done
        exit 1""",
    )


def test_it_refuses_a_cgroup_in_which_it_would_be_killed(small_vm):
    script = """cd /sys/fs/cgroup; [ -e cgroup.procs ] || mount -t cgroup2 none .; cd "$PWD"
        echo +memory >cgroup.subtree_control; mkdir hog; echo 64M >hog/memory.max
        echo $$ >hog/cgroup.procs; exec tlbtrap-fragment --age"""
    assert_refused(small_vm.run(["sh", "-ec", script]), "limit of cgroup /hog", 1)


@pytest.mark.parametrize(
    "arguments, reason, status",
    [
        ("", "give --percent, --age or both", 2),
        ("--percent 91", "from 0 to 90", 2),
        ("--age --fine", "need --percent", 2),
        ("--percent 5 --piece 3M", "power of two", 2),
        ("--percent 5 --piece 4M --fine", "either", 2),
        ("--percent 5 --piece 1G", "less than a piece", 1),
        ("--age -- /absent", "command not found", 127),
    ],
)
def test_bad_input_gets_one_line(small_vm, arguments, reason, status):
    assert_refused(small_vm.run(["tlbtrap-fragment", *arguments.split()]), reason, status)
