"""--warmup and --driver, on a server whose misses are known and on redis."""

import pytest

from tlbtrap.measure import measurement
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tools.support import assert_adds_up, assert_refused, measure, shell, sweeps


def assert_gone(vm, name):
    assert vm.run(["sh", "-c", f"cat /proc/[0-9]*/comm | grep -cx {name}"]).stdout == b"0\n"


@pytest.mark.parametrize("steps", ["sweep nap serve", "daemon sweep fork stubborn serve"])
def test_only_the_drivers_requests_count(vm, workdir, sweeper, steps):
    # The clients' own sweeps must not count either.
    clients = ["--warmup", f"{sweeper} ask ask ask", "--driver", f"{sweeper} ask sweep ask"]
    measured = measure(vm, workdir, *clients, "--interval", "0.05", "--", sweeper, *steps.split())
    assert sweeps(measured.counters["tlb.walks"]) == 2
    assert_adds_up(measured)
    assert_gone(vm, "sweeper")


def test_a_server_with_no_socket_is_ready_when_idle_and_strangers_are_spared(vm, workdir):
    script = """sleep 600 >/dev/null 2>&1 & echo $! >stranger
        exec tlbtrap-measure --output out --driver 'echo driven' -- sleep 600"""
    done = shell(vm, workdir, script)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"driven\n", b"")
    assert shell(vm, workdir, "kill $(cat stranger)").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "reason", "status"),
    [
        ("--driver 'echo ran' -- $S", "the server exited with status 0 before it was ready", 1),
        ("--driver 'echo ran' -- ./nothing", "./nothing: command not found", 127),
        ("--warmup 'exit 3' --driver 'echo ran' -- $S serve", "warm-up exited with status 3", 1),
        ("--driver 'kill -9 $$' -- $S serve", "the driver was killed by signal 9", 1),
        (
            "--driver 'kill -9 $(cat pid); sleep 600' -- sh -c \"echo \\$\\$ >pid; exec $S serve\"",
            "the server was killed by signal 9 while the driver ran",
            1,
        ),
        ("--warmup 'kill $PPID; sleep 600' --driver : -- $S serve", "by signal 15 during", 143),
    ],
    ids=["early", "missing", "warm-up", "driver", "crash", "interrupt"],
)
def test_failures(vm, workdir, sweeper, arguments, reason, status):
    done = shell(vm, workdir, f"S={sweeper}; tlbtrap-measure --output out {arguments}")
    assert_refused(done, reason, status)
    assert_gone(vm, "sweeper")


def test_a_signal_during_the_driver_keeps_the_counts(vm, workdir, sweeper):
    driver = f"{sweeper} ask; kill -HUP $PPID; sleep 600"
    done = shell(vm, workdir, f"tlbtrap run -o out --driver '{driver}' -- {sweeper} sweep serve")
    assert done.returncode == 129
    assert b"warning: the run was interrupted" in done.stderr
    measured = result.load(workdir / "out")
    assert measured.configuration.interrupted
    assert sweeps(measured.counters["tlb.walks"]) == 1
    assert_gone(vm, "sweeper")


def test_redis(vm, workdir):
    benchmark = "redis-benchmark -p 7411 -q -r 1000 -n 500 -c 4 -P 10"
    options = RunOptions(
        tlb="broadwell:l2=64x4",
        engine="fast",
        paging="ca",
        warmup=f"{benchmark} -t set",
        driver=f"{benchmark} -t get && redis-cli -p 7411 info commandstats >{workdir}/stats",
    )
    server = ["redis-server", "--port", "7411", "--save", "", "--logfile", str(workdir / "log")]
    measured = measurement.measure_command(GuestMachine(vm), server, Request.resolve(options))
    assert measured.configuration.exit_status == 0
    assert measured.counters["tlb.walks"] > 0
    assert measured.gaps() == []
    assert_adds_up(measured)
    served = (workdir / "stats").read_text()
    assert "cmdstat_set:calls=500," in served and "cmdstat_get:calls=500," in served
    assert "Received SIGTERM" in (workdir / "log").read_text()
    assert_gone(vm, "redis-server")
