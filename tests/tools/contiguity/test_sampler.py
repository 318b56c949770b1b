"""tlbtrap-contiguity, against pagemap as the kernel's tests read it."""

from collections import Counter
from itertools import pairwise

import pytest

from kernel import pagemap
from tlbtrap.contiguity import survey
from tools.contiguity.support import coverage, sampled, sh
from tools.support import assert_refused

ZERO_AREA = range(2 << 28, (2 << 28) + 5 * 256)
NO_TIMER = "--interval 1000"
QUICK = f"{NO_TIMER} --bloat-pages 0"


@pytest.mark.parametrize("option", ["", "--no-pagemap-scan"])
def test_a_child_is_sampled_before_it_unmaps_as_pagemap_has_it(small_vm, option):
    found = sampled(small_vm, f"{QUICK} {option} -- ./phase default - - 0 frames ./shapes mixed")
    present = pagemap.read(small_vm.cwd / "frames")
    zero_frames = {present[page] for page in ZERO_AREA}
    assert len(zero_frames) == 512 + 1
    frames = {page: frame for page, frame in present.items() if frame not in zero_frames}
    sizes = [run.pages for run in pagemap.runs(frames)]

    assert found.peak["footprint_pages"] == len(frames)
    assert found.peak["mappings"] == len(sizes) > 128
    assert found.peak["mappings_99"] == pagemap.mappings_for_99(frames)
    for largest in (32, 128):
        assert 0 <= coverage(sizes, largest) - found.peak[f"coverage_{largest}"] < 0.01
    classes = Counter()
    for size in sizes:
        least = 1 << size.bit_length() - 1
        classes.update({f"sizes.{least}.count": 1, f"sizes.{least}.pages": size})
    assert {key: n for key, n in found.peak.items() if key.startswith("sizes.")} == classes

    # With room to spare, only holes part the ideal's mappings: the shape has 683 lone pages.
    unbroken = pagemap.mappings_for_99({page: page for page in frames})
    assert 600 < unbroken <= found.peak["ideal.mappings_99"] <= unbroken + 8


def anchor_entries(frames, huge, distance):
    """The size of each TLB entry, page by page."""
    owners = Counter()
    for page, frame in frames.items():
        anchor = page - page % distance
        size = 512 if page in huge else 1
        reached = distance > size and all(
            frames.get(other) == frame - page + other for other in range(page, anchor - 1, -1)
        )
        owners[("anchor", anchor) if reached else (size, page // size)] += 1
    return list(owners.values())


@pytest.mark.parametrize("option", ["", "--no-pagemap-scan"])
def test_the_anchors_for_99_percent(small_vm, option):
    found = sampled(small_vm, f"{QUICK} {option} -- ./phase ca - - 0 frames ./shapes unaligned")
    present = pagemap.read(small_vm.cwd / "frames")
    frames = {page: frame for page, frame in present.items() if frame != present[ZERO_AREA[0]]}
    assert found.peak["footprint_pages"] == len(frames)
    start = 4 << 28
    huge = range(start + 512, start + 9 * 512)
    needed = {
        2 << shift: pagemap.fewest_for_99(anchor_entries(frames, huge, 2 << shift))
        for shift in range(16)
    }
    best = min(needed, key=needed.get)
    assert (found.peak["anchors.distance"], found.peak["anchors.entries_99"]) == (
        best,
        needed[best],
    )
    assert 2 < best < 65536 and needed[best] > found.peak["mappings_99"]


def test_a_heap_is_sampled_before_it_shrinks(small_vm):
    assert sampled(small_vm, f"{QUICK} -- ./shapes heap").peak["footprint_pages"] > 1024


def test_a_sparse_terabyte_costs_what_its_pages_do(small_vm):
    peak = sampled(small_vm, f"{QUICK} -- ./shapes sparse").peak
    assert 256 < peak["footprint_pages"] < 600
    assert peak["footprint_pages"] <= peak["pagemap_entries"] <= 64 * peak["footprint_pages"]
    assert not any(key.startswith("bloat.") for key in peak)


def test_bloat_is_counted_or_estimated(small_vm):
    exact, estimated = (
        sampled(small_vm, f"{NO_TIMER} --bloat-pages {pages} -- ./shapes bloated").samples[-1]
        for pages in (4096, 512)
    )
    assert 1536 <= exact["bloat.zero_pages"] < 1536 + 8
    # The last few wait in a per-CPU batch.
    assert 256 - 64 <= exact["bloat.lazy_free_pages"] <= 256
    assert estimated["bloat.zero_pages"] == pytest.approx(1536, rel=0.1)
    assert estimated["bloat.examined_pages"] <= 550


def test_each_sample_is_weighted_by_the_time_since_the_one_before(small_vm):
    found = sampled(small_vm, "--interval 0.01 --bloat-pages 0 -- gups --size 8M --updates 0")
    assert found.samples_taken == len(found.samples) > 1
    times = [0, *(sample["time_ns"] for sample in found.samples)]
    assert times == sorted(times)
    weights = [(end - start) / times[-1] for start, end in pairwise(times)]
    for key in ("footprint_pages", "mappings_99", "coverage_32", "ideal.mappings_99"):
        mean = sum(w * sample[key] for w, sample in zip(weights, found.samples, strict=True))
        assert found.average[key] == pytest.approx(mean, abs=0.02)
    assert found.peak["footprint_pages"] == max(s["footprint_pages"] for s in found.samples) > 2048


def test_a_running_process_is_sampled_until_it_exits_or_just_once(small_vm):
    once, until_exit = map(
        survey.parse,
        sh(
            small_vm,
            """gups --size 4M --updates 0 --pause >/dev/null & pid=$!
            until grep -q '^State:.T' /proc/$pid/status; do sleep 0.02; done
            tlbtrap-contiguity $pid --duration 0; echo ---
            tlbtrap-contiguity $pid & tool=$!
            until grep -q sigtimedwait /proc/$tool/wchan; do kill -0 $tool; done
            kill -KILL $pid; wait $tool""",
        ).split("---\n"),
    )
    assert once.samples_taken == 1
    assert once.average["footprint_pages"] == until_exit.peak["footprint_pages"] > 1024
    assert "ideal.mappings_99" not in once.peak


def test_a_process_in_the_middle_of_an_exec_is_not_taken_for_ended(vm):
    """With two CPUs, so that the exec goes on during the sample."""
    sh(
        vm,
        """for try in $(seq 200); do
            sleep 20 >/dev/null 2>&1 & tlbtrap-contiguity --duration 0 $! >/dev/null; kill $!
        done""",
    )


def test_a_commands_streams_and_status_pass_through(small_vm):
    tool = ["tlbtrap-contiguity", "--output", "/run/out", "--", "sh", "-c"]
    done = small_vm.run([*tool, "cat; exit 3"], input=b"text")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"text", b"")
    assert small_vm.run([*tool, "kill -USR1 $$"]).returncode == 138


def test_a_duration_ends_the_command(small_vm):
    found = sampled(small_vm, "--duration 0.1 -- gups --size 1M --updates 1000G")
    assert (found.expired, found.exit_status) == (True, 0)


def test_the_free_runs_are_exactly_those_of_the_map(small_vm):
    """Both read one copy: between two looks, a single passing page can halve the longest run."""
    script = """cat /proc/contiguity_map >/run/map
        unshare --mount sh -ec 'mount --bind /run/map /proc/contiguity_map
            tlbtrap-contiguity --system'"""
    found = survey.parse(sh(small_vm, script))
    runs = [int(line.split()[-1]) for line in sh(small_vm, "cat /run/map").splitlines()[1:]]
    assert found.free_source == "contiguity_map" and len(runs) > 1
    wanted = {"pages": sum(runs), "runs": len(runs), "largest_run_pages": max(runs)}
    assert {key: found.free[key] for key in wanted} == wanted


def test_kpageflags_has_every_free_page_and_the_map_only_whole_blocks(small_vm):
    # This empties the per-CPU lists, which otherwise give back a thousand pages or two at a time.
    sh(small_vm, "tlbtrap-fragment --percent 0")
    mapped, flagged = (sampled(small_vm, f"--system {option}") for option in ("", "--kpageflags"))
    free = int(sh(small_vm, "grep nr_free_pages /proc/vmstat").split()[1])
    assert (mapped.free_source, flagged.free_source) == ("contiguity_map", "kpageflags")
    # The commands that do the looking take memory too.
    assert flagged.free["pages"] == pytest.approx(free, abs=2048)
    assert flagged.free["pages"] > mapped.free["pages"] > 0


@pytest.mark.parametrize("command", ["tlbtrap-contiguity 1", "tlbtrap-fragment --age"])
def test_without_privilege_it_says_so(small_vm, command):
    drop = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
    assert_refused(small_vm.run([*drop, *command.split()]), "CAP_SYS_ADMIN", 1)


@pytest.mark.parametrize(
    "arguments, reason, status",
    [
        ("", "give one of", 2),
        ("--system 1", "give one of", 2),
        ("gups", "a command comes after --", 2),
        ("--interval nan 1", "--interval takes seconds", 2),
        ("--paging ca 1", "apply to a command", 2),
        ("2", "kernel thread", 1),
        ("4000000", "no process has PID", 1),
        ("--paging eagre -- gups", "unknown paging policy", 1),
        ("-- /absent", "command not found", 127),
    ],
)
def test_bad_input_gets_one_line(small_vm, arguments, reason, status):
    assert_refused(small_vm.run(["tlbtrap-contiguity", *arguments.split()]), reason, status)
