"""The catalogue's workloads, run small: their answers, their footprints and their refusals."""

import os
import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from benchmarks import references
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder
from tlbtrap.workloads import suite
from tlbtrap.workloads.real_programs import SAME_ENVIRONMENT
from tlbtrap.workloads.suite import MIB
from tools.support import assert_refused, tool

SEED = 7
SIZE = MIB + 40 * 4096
REQUESTS = 12
SERVERS = ["redis", "memcached"]


def answer(done):
    assert done.returncode == 0, done.stderr
    return dict(line.split() for line in done.stdout.decode().splitlines())


@pytest.mark.parametrize(
    ("name", "work"),
    [("hashjoin", 20_000), ("pagerank", 20_000), ("bfs", 9000), ("xslookup", 300), ("stencil", 2)],
)
def test_answers(name, work):
    printed = answer(tool(*suite.plan(name, SIZE, SEED, work=work).command))
    expected = getattr(references, name)(SIZE, SEED, work)
    if isinstance(expected["checksum"], float):
        assert float(printed["checksum"]) == pytest.approx(expected["checksum"], rel=1e-10)
    else:
        assert printed == expected


def test_the_graphs_degrees_are_skewed():
    targets = references.graph(SIZE, 152, references.SplitMix(SEED))
    in_degrees = Counter(target for its_targets in targets for target in its_targets)
    mean = in_degrees.total() / len(targets)
    assert max(in_degrees.values()) > 100 * mean
    assert max(map(len, targets)) > 10 * mean


@pytest.mark.parametrize(("threads", "touch"), [(2, "scattered"), (7, "ordered")])
def test_gups_threads_share_out_every_touch_and_update(threads, touch):
    command = suite.plan("gups", SIZE, SEED, work=50_001).command
    done = tool(*command, f"--threads={threads}", f"--touch={touch}")
    assert answer(done) == references.threaded_gups(SIZE, SEED, 50_001)


def test_gups_main_thread_makes_only_its_share_of_the_first_touches():
    command = [tools_folder() / "gups", "--size=32M", "--huge-percent=0", "--threads=4", "--pause"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as gups:
        try:
            os.waitpid(gups.pid, os.WUNTRACED)
            stats = [f"/proc/{gups.pid}/stat", f"/proc/{gups.pid}/task/{gups.pid}/stat"]
            minor_faults = [int(Path(stat).read_text().split()[9]) for stat in stats]
        finally:
            gups.kill()
    assert minor_faults == pytest.approx([8192, 2048], abs=300)


def test_liblinear_learns_the_planted_rule(tmp_path):
    plan = suite.plan("liblinear", 8 * MIB, SEED, work=500)
    plan.write_inputs(tmp_path)
    printed = subprocess.check_output(plan.command, cwd=tmp_path, text=True)
    expected = references.liblinear_accuracy(*plan.inputs.values())
    assert 85 < expected < 95
    assert float(re.search(r"Accuracy = (.*)%", printed)[1]) == pytest.approx(expected)


@pytest.mark.parametrize("name", [name for name in suite.WORKLOADS if name not in SERVERS])
def test_the_footprint_is_close_to_the_size(name, tmp_path):
    size = 64 * MIB
    plan = suite.plan(name, size)
    plan.write_inputs(tmp_path)
    assert 0.98 * size < peak_bytes(plan.command, tmp_path) < 1.15 * size


def peak_bytes(command, folder):
    """Through a small parent, because a child's peak starts at that of the process it was."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    path = {"PATH": f"{tools_folder()}:{os.environ['PATH']}"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *command], cwd=folder, env=path
    )
    return int(printed.split()[-1]) * 1024


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_as_one_command(vm, name):
    done = vm.run(suite.plan(name, SIZE, SEED, work=REQUESTS).command, timeout=120)
    assert answer(done) == references.key_value_store(SIZE, SEED, REQUESTS)


def test_a_server_with_a_warmup_and_a_driver(vm):
    command, warmup, driver = suite.plan("memcached", SIZE, SEED, work=REQUESTS).server
    lines = ["--warmup", warmup, "--driver", driver]
    done = vm.run(["tlbtrap-measure", "--output=/dev/null", *lines, "--", *command], timeout=120)
    assert answer(done) == references.key_value_store(SIZE, SEED, REQUESTS)


def test_a_missing_value_fails_the_client_which_kills_the_server(vm):
    command, _, driver = suite.plan("memcached", SIZE).server
    done = vm.run(["sh", "-c", f'{driver} --stop=$$ & exec "$@"', "sh", *command], timeout=120)
    assert done.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert b"the server answered 'END'" in done.stderr


def test_the_client_gives_up_when_its_server_ends():
    with socket.socket() as not_listening, subprocess.Popen(["true"]) as server:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        done = tool("kv-client", "--server=redis", f"--port={port}", f"--stop={server.pid}")
    assert_refused(done, "ended before it listened", 1)


def test_the_client_knows_every_option_in_its_help():
    options = set(re.findall(r"--[a-z-]+", tool("kv-client", "--help").stdout.decode()))
    assert "--size" in options
    assert [one for one in options if b"unrecognized" in tool("kv-client", one).stderr] == []


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("gups --threads=0", "--threads takes a number from 1 to 1024"),
        ("hashjoin --size=4K", "--size takes a number from"),
        ("pagerank --visits=many", "--visits takes a number"),
        ("bfs extra", "unexpected argument"),
        ("xslookup --sweeps=1", "unrecognized option"),
        ("kv-client --server=redis", "--port are required"),
        ("kv-client --server=mysql", "'redis' or 'memcached'"),
        ("kv-client --value-bytes=12", "multiple of 8"),
    ],
)
def test_bad_options(command, reason):
    assert_refused(tool(*command.split()), reason, 2)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"name": "mcf"}, "unknown workload"),
        ({"size": MIB + 1}, "multiple of 4 KiB"),
        ({"seed": -1}, "seed and work"),
        ({"port": 0}, "port"),
        ({"size": 16 << 30}, "below 16 GiB"),
        ({"work": 1}, "at least 2 samples"),
    ],
)
def test_bad_plans(arguments, reason):
    with pytest.raises(TlbtrapError, match=reason):
        suite.plan(**{"name": "liblinear", "size": MIB} | arguments)


# Only the tests in the VM have the servers set up.
@pytest.mark.vm
@pytest.mark.parametrize("server", ["redis-server", "memcached"])
def test_the_experiments_environment_has_the_servers_that_set_up_unpacks(server):
    subprocess.run([*SAME_ENVIRONMENT, server, "--version"], check=True, capture_output=True)
