"""The library, badger-trap and tlbtrap-measure on the patched kernel."""

import subprocess
from pathlib import Path

import pytest

from tlbtrap.measure.machines import tools_folder
from tlbtrap.vm import Vm
from tools.support import (
    GUPS,
    PAUSE_GUPS,
    PROGRAMS,
    assert_refused,
    measure,
    parse_stats,
    shell,
    tool,
)


def test_library(vm: Vm, workdir: Path) -> None:
    tools, program = tools_folder().parent, workdir / "library_user"
    flags = ["-static", "-Wall", "-Wextra", "-Werror", f"-I{tools}/include", f"-L{tools}/lib"]
    subprocess.run(
        ["gcc", *flags, PROGRAMS / "library_user.c", "-ltlbtrap", "-o", program], check=True
    )
    done = vm.run([program])
    assert (done.returncode, done.stderr) == (0, b"")


def test_badger_trap_becomes_the_command(vm: Vm) -> None:
    command = ["sh", "-c", "echo $$; exit 3"]
    done = vm.run(["badger-trap", "--model", "spot:name=mine", "command", *command])
    stats = f"/proc/tlbtrap/{int(done.stdout)}/stats"
    assert done.returncode == 3
    assert done.stderr.decode() == f"badger-trap: counts will be in {stats}\n"
    counters = parse_stats(vm.run(["cat", stats]).stdout)
    assert counters["process.finished"] == 1
    assert counters["mine.unpredicted"] > 0
    assert "range.hits" not in counters


def test_badger_trap_leaves_a_pid_trapped_past_a_bad_one(vm: Vm, workdir: Path) -> None:
    script = f"""{PAUSE_GUPS}
        badger-trap pid 2147483647 $pid; status=$?
        kill -CONT $pid; wait $pid; cat /proc/tlbtrap/$pid/stats; exit $status"""
    done = shell(vm, workdir, script)
    assert done.returncode == 1
    assert parse_stats(done.stdout)["tlb.walks"] > 50_000
    assert (workdir / "gups.out").read_bytes().endswith(tool(*GUPS).stdout)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("badger-trap pid 2", "kernel thread"),
        ("badger-trap --tlb broadwell:l2=100x7 command echo ran", "l2"),
        ("badger-trap --model nosuch command echo ran", "unknown model 'nosuch'"),
        ("badger-trap pid $$ 2>/dev/null && exec badger-trap pid $$", "already attached"),
        ("setpriv --bounding-set -sys_admin badger-trap command echo ran", "CAP_SYS_ADMIN"),
        ("tlbtrap-measure --output out --paging nosuch -- echo ran", "unknown paging policy"),
        ("tlbtrap-measure --output out -- no-such-program", "command not found"),
    ],
)
def test_refusals(vm: Vm, workdir: Path, command: str, reason: str) -> None:
    assert_refused(shell(vm, workdir, command), reason)


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("exit 127", b"exit_code 127"),
        ("kill -KILL $$", b"signal 9"),
        ("kill -TERM $PPID; exec sleep 600", b"signal 15"),
        ("kill -INT 0; exec sleep 600", b"signal 2"),
    ],
)
def test_the_commands_end_is_not_the_tools_failure(
    vm: Vm, workdir: Path, script: str, ending: bytes
) -> None:
    done = vm.run(["tlbtrap-measure", "--output", workdir / "out", "--", "sh", "-c", script])
    header, stats = (workdir / "out").read_bytes().split(b"\n\n")
    assert (done.returncode, done.stderr, header) == (0, b"", ending)
    assert parse_stats(stats)["traps"] > 0


@pytest.mark.parametrize("probe", ["grep -E ^Sig(Blk|Ign) /proc/self/status", "ls /proc/self/fd"])
def test_signals_and_descriptors_are_inherited_untouched(vm: Vm, probe: str) -> None:
    setup = ["sh", "-c", 'exec "$@" 7</dev/null', "sh"]
    setup += ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]
    plain = vm.run([*setup, *probe.split()])
    trapped = vm.run([*setup, "tlbtrap-measure", "--output", "/dev/null", "--", *probe.split()])
    assert (trapped.returncode, trapped.stdout) == (0, plain.stdout)


@pytest.mark.parametrize("name", ["ALRM", "USR1", "USR2"])
def test_a_signal_to_the_parent_loses_no_counts(vm: Vm, workdir: Path, name: str) -> None:
    counted = measure(vm, workdir, "--", "sh", "-c", f"kill -{name} $PPID")
    assert counted.counters["tlb.walks"] > 0
