"""tlbtrap-faults, against getrusage() and arithmetic. It only ever runs in the VM."""

import re
import signal

import pytest

from tools.support import assert_refused, parse_stats

# More than a small static program's start and end take.
SLACK = 100
STALL_NS = 100_000_000
TIMES = ["p50_ns", "p90_ns", "p99_ns", "p999_ns", "max_ns"]


@pytest.fixture(scope="module")
def built_faulter(compile_program):
    return compile_program("faulter", "-O2", "-static", "-pthread")


@pytest.fixture
def faulter(vm, built_faulter):
    """In the guest's memory, so that running it takes no major fault. A new boot has lost it."""
    vm.run(["cp", "--remove-destination", built_faulter, "/run/faulter"]).check_returncode()
    return "/run/faulter"


def measure(vm, *arguments):
    """The report, and the command's output."""
    done = vm.run(["tlbtrap-faults", *arguments], timeout=120)
    assert done.returncode == 0, done.stderr
    return parse_stats(done.stderr), done.stdout


def run_beside(vm, load, script, timeout=None):
    """Run a script while the command `load` repeats. The load must succeed, and ends with it."""
    both = f"""touch /run/faulting
        while [ -e /run/faulting ]; do {load} || exit; done >/dev/null &
        {script}
        rm /run/faulting; wait $!"""
    done = vm.run(["sh", "-c", both], timeout=timeout)
    assert done.returncode == 0, done.stderr
    return done


def test_the_counts_are_getrusages_and_leave_out_other_processes(vm, faulter, shared_dir):
    (shared_dir / "cold-pages").write_bytes(bytes(50 * 4096))
    script = f"tlbtrap-faults -- {faulter} file 50 <cold-pages"
    done = run_beside(vm, f"{faulter} write 500", script, timeout=120)
    report, usage = parse_stats(done.stderr), parse_stats(done.stdout)
    # getrusage() starts at the fork, and also counts the pages that exec fills with arguments.
    assert 0 <= usage["minor"] + usage["major"] - report["faults"] < 25
    assert report["faults.major"] == usage["major"] == 50
    assert report["faults.lost"] == report["lost_tasks"] == 0
    assert report["faults.mean_ns"] == report["faults.total_ns"] // report["faults"]
    times = [report[f"faults.{key}"] for key in TIMES]
    assert times == sorted(times)
    assert times[0] > 0
    assert report["emulated"] == (vm.provenance["accelerator"] == "tcg")


@pytest.mark.long
def test_the_probes_come_and_go_while_another_cpu_faults(vm, faulter):
    """The tool's probes last long enough to become jumps, which are patched in three steps."""
    tool = f"taskset -c 0 tlbtrap-faults {faulter} write 1000 >/dev/null"
    script = f"for _ in $(seq 40); do {tool}; done"
    done = run_beside(vm, f"taskset -c 1 {faulter} write 20000", script)
    writes = re.findall(rb"^faults\.write (\d+)$", done.stderr, re.MULTILINE)
    assert len(writes) == 40
    assert all(1000 <= int(count) < 1000 + SLACK for count in writes), writes


def test_kinds_are_told_apart_in_children(vm, faulter):
    kinds = {"read": 3000, "write": 5000, "kernel": 2000, "execute": 1000, "fail": 500}
    script = "; ".join(f"{faulter} {kind} {count}" for kind, count in kinds.items())
    report, _ = measure(vm, "sh", "-c", script)
    expected = {"read": 3500, "write": 7000, "kernel_mode": 2500, "instruction": 1000}
    # The shell, and each start of a program, take some of each kind too.
    for kind, count in expected.items():
        assert count <= report[f"faults.{kind}"] < count + 900, kind
    assert report["faults.failed"] == 500


def test_a_stalled_fault_is_one_fault_with_the_whole_wait(vm, faulter):
    report, _ = measure(vm, faulter, "stall", "4")
    assert report["faults.retries"] >= 4
    assert report["faults.lost"] == 0
    assert report["faults.p99_ns"] >= 0.99 * STALL_NS
    assert report["faults.total_ns"] >= 4 * STALL_NS


def test_returns_beyond_the_kernels_room_are_counted_as_lost(vm, faulter):
    report, _ = measure(vm, faulter, "stall", "40")
    # The kernel has room for 10 returns at once in a guest with 2 CPUs.
    assert report["faults.lost"] >= 30
    assert report["pooled.lost"] == report["faults.lost"]


def test_a_population_is_one_event_and_no_fault(vm, faulter):
    function = "--population-function=populate_vma_page_range"
    report, _ = measure(vm, function, faulter, "populate", "1000")
    assert (report["populations"], report["populations.lost"]) == (3, 0)
    assert report["faults"] < SLACK
    assert report["pooled"] == report["faults"] + 3
    assert report["populations.p50_ns"] > report["faults.p50_ns"]
    assert report["pooled.total_ns"] == report["faults.total_ns"] + report["populations.total_ns"]
    assert report["pooled.max_ns"] == max(report["faults.max_ns"], report["populations.max_ns"])


def test_a_function_is_found_by_its_clones(vm):
    clones = vm.run(
        ["grep", "-m1", r" t [a-z]\w*mmap\w*\.\(isra\|constprop\)\.0$", "/proc/kallsyms"]
    )
    name = re.search(r" t (\w+)", clones.stdout.decode())[1]
    report, _ = measure(vm, f"--population-function={name}", "true")
    assert report["populations.probes"] >= 1


def test_the_streams_the_status_and_the_policy_are_the_commands(vm, faulter, shared_dir):
    output = shared_dir / "faults.out"
    script = f"cat; echo complaint >&2; {faulter} policy 1; kill -TERM $PPID; exec sleep 60"
    command = ["tlbtrap-faults", "--paging=ca", "--output", output, "--", "sh", "-c", script]
    done = vm.run(command, input=b"input\n", timeout=120)
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, b"complaint\n")
    assert done.stdout.split()[:2] == [b"input", b"ca"]
    assert parse_stats(output.read_bytes())["faults"] > 0


def test_a_running_process_is_followed_to_its_end(vm, faulter):
    script = f"""cd /run && mkfifo go ready measuring && exec 3<>go 4<>ready 5<>measuring
        {faulter} wait 2000 <&3 >&4 & pid=$!
        read line <&4
        tlbtrap-faults --pid $pid --duration 0.01 --output idle 2>/dev/null
        tlbtrap-faults --pid $pid --output busy 2>&5 &
        read line <&5; echo >&3; wait
        cat idle; echo; cat busy; rm go ready measuring idle busy"""
    idle, busy = map(parse_stats, vm.run(["sh", "-c", script], timeout=120).stdout.split(b"\n\n"))
    assert idle["faults"] == idle["faults.max_ns"] == 0
    assert 2000 <= busy["faults"] < 2000 + SLACK


@pytest.mark.parametrize(
    ("arguments", "reason", "status"),
    [
        ("", "either a command or --pid", 2),
        ("--pid=1 --paging=ca", "--paging applies to a command", 2),
        ("--duration=1 true", "--duration applies to --pid", 2),
        ("--pid=1 --duration=nan", "--duration takes seconds", 2),
        ("--pid=99999999", "cannot watch process", 1),
        ("--output=/run/no/folder true", "cannot write /run/no/folder", 1),
        ("--paging=lazy true", "unknown paging policy", 1),
        ("--population-function=populate_vma true", "no function 'populate_vma'", 1),
        ("/run/nothing", "command not found", 127),
    ],
)
def test_refusals(vm, arguments, reason, status):
    assert_refused(vm.run(["tlbtrap-faults", *arguments.split()], timeout=120), reason, status)


@pytest.mark.parametrize(
    ("wrapper", "reason"),
    [("setpriv --bounding-set=-all", "need root"), ("unshare --pid --fork", "PID namespace")],
)
def test_places_where_it_cannot_work(vm, wrapper, reason):
    assert_refused(vm.run([*wrapper.split(), "tlbtrap-faults", "true"], timeout=120), reason, 1)
