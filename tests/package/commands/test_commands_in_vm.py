"""`tlbtrap attach` and `tlbtrap run` in place, on the patched kernel."""

from pathlib import Path

import pytest

from tlbtrap.policies import THP_SWITCH
from tlbtrap.results import result
from tlbtrap.vm import Vm
from tools.support import GUPS, PAUSE_GUPS, assert_refused, shell

# The shell would start a background job with SIGINT ignored, and in its own process group.
ATTACH_TO_GUPS = f"""{PAUSE_GUPS}
    setsid env --default-signal=INT tlbtrap attach $pid -o out & tool=$!
    until [ -e /proc/tlbtrap/$pid ]; do kill -0 $tool || exit; sleep 0.1; done"""


def test_attach_lasts_until_the_process_exits(vm: Vm, workdir: Path) -> None:
    done = shell(vm, workdir, f"{ATTACH_TO_GUPS}; kill -CONT $pid; wait $tool")
    assert done.returncode == 0, done.stderr
    measured = result.load(workdir / "out")
    assert measured.configuration.command == [*GUPS, "--pause"]
    assert 75_000 < measured.counters["tlb.walks"] < 85_000
    assert measured.provenance["accelerator"] is None
    assert measured.provenance["kernel"]["release"].startswith("6.12")


def test_attach_for_a_duration_leaves_the_process_running(vm: Vm, workdir: Path) -> None:
    script = """gups --size 32M --updates 100G & pid=$!
        tlbtrap attach $pid --duration 1 --model range -o out && [ ! -e /proc/tlbtrap/$pid ]
        status=$?; kill $pid && exit $status"""
    done = shell(vm, workdir, script)
    assert done.returncode == 0, done.stderr
    measured = result.load(workdir / "out")
    counters = measured.counters
    assert measured.configuration.duration_s == 1
    assert counters["range.hits"] + counters["range.misses"] == counters["tlb.walks"] > 0


@pytest.mark.parametrize("kill", ["kill -INT -$tool", "kill -TERM $tool"])
def test_a_signal_ends_an_attach_and_keeps_the_counts(vm: Vm, workdir: Path, kill: str) -> None:
    script = f"{ATTACH_TO_GUPS}; {kill}; wait $tool; status=$?; kill -KILL $pid && exit $status"
    done = shell(vm, workdir, script)
    assert done.returncode == 0, done.stderr
    assert result.load(workdir / "out").counters["footprint.pages"] >= 8192


def test_a_killed_attach_leaves_nothing_behind(vm: Vm, workdir: Path) -> None:
    script = f"""{ATTACH_TO_GUPS}; kill -KILL $tool
        while [ -e /proc/tlbtrap/$pid ]; do sleep 0.1; done; kill -KILL $pid"""
    assert shell(vm, workdir, script).returncode == 0


def test_attach_gives_the_kernels_reason(vm: Vm, workdir: Path) -> None:
    assert_refused(shell(vm, workdir, "tlbtrap attach 2 -o out"), "kernel thread")
    assert not (workdir / "out").exists()


def test_run_in_place_sets_up_the_os_and_restores_it(vm: Vm, workdir: Path) -> None:
    thp_before = vm.run(["cat", THP_SWITCH]).stdout
    script = f"cat {THP_SWITCH} /proc/self/personality; kill -USR1 $$"
    options = ["--thp", "always", "--paging", "ca", "--no-children", "-o", workdir / "out"]
    done = vm.run(["tlbtrap", "run", *options, "--", "sh", "-c", script])

    assert done.returncode == 128 + 10
    assert done.stdout == b"[always] madvise never\n00040000\n"  # ADDR_NO_RANDOMIZE
    assert b"warning: the counts leave out the program's child processes (1)" in done.stderr
    assert vm.run(["cat", THP_SWITCH]).stdout == thp_before != b"[always] madvise never\n"
    configuration = result.load(workdir / "out").configuration
    assert (configuration.exit_status, configuration.signal) == (138, 10)
    assert (configuration.paging, configuration.thp, configuration.vm) == ("ca", "always", None)


def test_run_in_place_refuses_a_vm_option_even_at_its_default(vm: Vm, workdir: Path) -> None:
    done = shell(vm, workdir, "tlbtrap run --cpus 2 -o out -- echo ran")
    assert_refused(done, "leave out the VM options", 2)
