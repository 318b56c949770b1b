"""Details, control and recording, through the C tools on the patched kernel."""

import os
import shutil

import pytest

from tlbtrap.results import result, symbols
from tools.support import PAGES, assert_adds_up, assert_refused, measure, parse_stats, shell, sweeps


def test_counts_by_process_interval_mapping_and_pc(vm, workdir, sweeper):
    steps = ["sweep", "nap", "fork", "sweep", "sweep"]
    measured = measure(vm, workdir, "--interval", "0.1", "--", sweeper, *steps)
    tables = measured.details
    assert_adds_up(measured)

    parent, child = tables.processes
    assert (parent.parent, child.parent, child.name) == (0, parent.pid, "sweeper")
    assert len(tables.intervals) > 1
    in_sweep = [pc for pc in symbols.resolve(tables.pcs) if pc.symbol == "sweep"]
    in_table = [row for row in tables.mappings if row.end - row.start >= PAGES * 4096]
    for found in (in_sweep, in_table):
        for process in (parent, child):
            walks = sum(row.walks for row in found if row.pid == process.pid)
            assert sweeps(walks) == sweeps(process.counters["tlb.walks"])
    # The child's first write to each page walks twice: before its copy is made, and after.
    assert [sweeps(process.counters["tlb.walks"]) for process in (parent, child)] == [1, 3]


def test_a_long_run_joins_its_intervals(vm, workdir, sweeper):
    # The shell ends once the tool has woken, and so has sampled, 1,500 times.
    script = """until [ $(awk '/^voluntary/ {print $2}' /proc/$PPID/status) -gt 1500 ]
        do sleep 0.5; done"""
    options = ["--engine", "fast", "--no-children", "--interval", "0.001"]
    measured = measure(vm, workdir, *options, "--", "sh", "-c", script)
    assert 512 <= len(measured.details.intervals) <= 1024
    assert_adds_up(measured)


def test_the_options_reach_the_kernel(vm, workdir, sweeper):
    options = ["--engine", "fast", "--threads", "private", "--no-children"]
    measured = measure(vm, workdir, *options, "--", sweeper, "sweep", "fork", "sweep")
    config = measured.details.config
    assert [config[key] for key in ("engine", "threads", "children")] == [
        "fast",
        "private",
        "untrapped",
    ]
    assert sweeps(measured.counters["tlb.walks"]) == 1
    assert measured.counters["process.untrapped_children"] == 1


@pytest.mark.parametrize(
    ("options", "steps", "counted"),
    [
        (["--stopped"], "sweep start sweep sweep stop sweep", 2),
        (["--interval", "0.1"], "sweep sweep nap reset sweep", 1),
    ],
)
def test_a_program_says_what_to_count(vm, workdir, sweeper, options, steps, counted):
    measured = measure(vm, workdir, *options, "--", sweeper, *steps.split())
    assert sweeps(measured.counters["tlb.walks"]) == counted
    assert_adds_up(measured)


def test_control_from_outside(vm, workdir, sweeper):
    script = f"""badger-trap --stopped command {sweeper} sweep pause sweep sweep 2>/dev/null &
        pid=$!; until grep -q '^State:.T' /proc/$pid/status; do sleep 0.1; done
        tlbtrap control $pid start; kill -CONT $pid; wait $pid
        cat /proc/tlbtrap/$pid/stats; tlbtrap control $pid reset"""
    done = shell(vm, workdir, script)
    assert sweeps(parse_stats(done.stdout)["tlb.walks"]) == 2
    assert done.returncode == 1
    assert done.stderr.endswith(b"its counts are final\n") and done.stderr.count(b"\n") == 1


def test_a_name_traps_each_start_until_the_list_is_cleared(vm, workdir, sweeper):
    shutil.copy(sweeper, workdir / "trapped-by-its-long-name")
    script = """run() { ./trapped-by-its-long-name sweep & wait $!; }
        badger-trap --engine fast name other /some/where/trapped-by-its-long-name || exit
        run; first=$!; badger-trap name || exit; run
        grep -qx 'engine fast' /proc/tlbtrap/$first/config && [ ! -e /proc/tlbtrap/$! ] &&
            cat /proc/tlbtrap/$first/stats"""
    done = shell(vm, workdir, script)
    assert done.returncode == 0, done.stderr
    assert sweeps(parse_stats(done.stdout)["tlb.walks"]) == 1


def test_the_kernel_log_gets_a_summary_at_exit(vm, sweeper):
    done = vm.run(["badger-trap", "command", sweeper, "fork", "sweep", "sweep"])
    stats = done.stderr.decode().split()[-1]
    counters = parse_stats(vm.run(["cat", stats]).stdout)
    log = vm.run(["dmesg"]).stdout.decode().splitlines()
    (summary,) = [line for line in log if line.endswith(stats)]
    assert sweeps(counters["tlb.walks"]) == 2
    for fact in (
        "(sweeper)",
        f" {counters['traps']} traps",
        f" {counters['tlb.walks']} page walks",
    ):
        assert fact in summary


def test_every_counter_of_the_kernels_is_a_gap_or_known_not_to_be(vm, workdir):
    harmless = {
        "traps": {"", "raced", "rewritten", "reloaded", "repeated"},
        "engine": {"counting", "resets", "repeated_misses"},
        "threads": {"switches", "seen"},
        "process": {"execs", "children", "finished"},
        "trace": {"bytes", "waits"},
    }
    counters = measure(vm, workdir, "--record", "/dev/null", "--", "true").counters
    keys = [(key, *key.partition(".")[::2]) for key in counters]
    rest = {key for key, group, name in keys if name not in harmless.get(group, {name})}
    native_gaps = result.GAPS.keys() - {"traps.coarse", "traps.unbacked"}
    assert rest | {"footprint.failed_measurements"} == native_gaps <= counters.keys()


@pytest.mark.parametrize(
    ("trace", "reason"),
    [
        ("/run/limited-trace", "File too large"),
        ("/run/unread-trace", "Broken pipe"),
    ],
)
def test_the_program_outlives_a_trace_that_cannot_be_written(vm, workdir, trace, reason):
    # The reader stays beyond the preamble: a failure there keeps the program from starting.
    script = f"""mkfifo /run/unread-trace; head -c 32K /run/unread-trace >/dev/null 2>&1 &
        ulimit -f 64
        tlbtrap-measure --output out --record {trace} -- gups --size 32M --updates 1M >checksum
        status=$?; kill $! 2>/dev/null; rm -f /run/*-trace; exit $status"""
    assert_refused(shell(vm, workdir, script), reason, 1)
    assert (workdir / "checksum").read_text().startswith("checksum ")
    assert os.fsdecode((workdir / "out").read_bytes()).startswith("error ")


def test_the_program_does_not_start_if_the_trace_cannot_be_begun(vm, workdir):
    done = shell(vm, workdir, "tlbtrap-measure --output out --record /dev/full -- touch started")
    assert_refused(done, "No space left", 1)
    assert not (workdir / "started").exists()
