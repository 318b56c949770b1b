"""When TCG runs all vCPUs on one thread."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from tlbtrap import host
from tlbtrap.vm import HostOptions, VmError, VmOptions, create_vm, nested, qemu, threads
from tlbtrap.vm.threads import MULTI, SINGLE


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Make up a machine from each core's idle ticks in 10, of which this process may use some."""
    stat = tmp_path / "stat"

    def write(idle, ticks):
        lines = [f"cpu{n} {50 + ticks - i} 0 0 {900 + i} 0 0 0 0 7 0" for n, i in enumerate(idle)]
        stat.write_text("\n".join(["cpu  1 2 3 4 5 6 7 8 9 0", *lines, "intr 5", ""]))

    def make(idle, allowed, ticks=10):
        write([0] * len(idle), 0)
        monkeypatch.setattr(threads.time, "sleep", lambda _: write(idle, ticks))
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed))

    monkeypatch.setattr(threads, "PROC_STAT", stat)
    monkeypatch.delenv(threads.VARIABLE, raising=False)
    return make


@pytest.mark.parametrize(
    ("cpus", "idle", "allowed", "mode"),
    [
        (2, [10, 10], [0, 1], MULTI),
        (2, [10, 0], [0, 1], SINGLE),
        (2, [0, 0], [0, 1], SINGLE),
        (2, [5, 5, 5, 5], [0, 1, 2, 3], MULTI),
        (2, [0, 0, 10, 10], [0, 1], SINGLE),
        (2, [10, 10], [1], SINGLE),
        (8, [10, 10], [1], SINGLE),
        (4, [10, 10], [0, 1], SINGLE),
        (8, [0] * 8, range(8), MULTI),
    ],
)
def test_one_thread_where_a_second_would_find_no_core(machine, cpus, idle, allowed, mode):
    machine(idle, allowed)
    assert threads.choose(cpus) == mode


@pytest.mark.parametrize(("idle", "mode"), [([10, 10], MULTI), ([10, 0], SINGLE)])
def test_the_spare_cpu_of_a_guests_host_needs_no_core(machine, monkeypatch, tmp_path, idle, mode):
    monkeypatch.setattr(host, "accelerator", lambda: "tcg")
    guest = nested.NestedVm(VmOptions(host=HostOptions()), tmp_path)
    guest.console, guest.provenance = SimpleNamespace(path=tmp_path / "console"), {}
    host_vm = nested._HostVm(guest, {}, [])
    machine(idle, [0, 1])
    assert (host_vm.options.cpus, threads.choose(host_vm._busy_cpus())) == (3, mode)


def test_a_machine_that_counts_no_ticks_is_taken_for_idle(machine):
    machine([0, 0], [0, 1], ticks=0)
    assert threads.choose(2) == MULTI


def test_the_variable_decides(machine, monkeypatch):
    machine([0], [0])
    monkeypatch.setenv(threads.VARIABLE, MULTI)
    assert threads.choose(2) == MULTI
    monkeypatch.setenv(threads.VARIABLE, "2")
    with pytest.raises(VmError, match="expected single or multi"):
        threads.choose(2)


@pytest.mark.vm
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(None, id="plain", marks=pytest.mark.long),
        pytest.param(HostOptions(memory="1G"), id="nested", marks=pytest.mark.long),
    ],
)
def test_a_threaded_program_runs_on_one_thread_of_qemus(tmp_path, monkeypatch, options):
    monkeypatch.setenv(threads.VARIABLE, SINGLE)
    monkeypatch.setattr(host, "accelerator", lambda: "tcg")
    gups = "gups", "--size=16M", "--updates=10000", "--threads=2"
    with create_vm(VmOptions(memory="256M", host=options, timeout=900), tmp_path) as vm:
        counts = vm.run(["tlbtrap-measure", "--output=/dev/stdout", "--", *gups]).stdout
        process = (vm.host_vm if options else vm)._boot.qemu._process
        names = [name.read_text() for name in Path(f"/proc/{process.pid}/task").glob("*/comm")]
    # The first thread is counted anew at its exec.
    assert b"exit_code 0\n" in counts and b"threads.seen 3\n" in counts
    assert "ALL CPUs/TCG\n" in names and vm.provenance["tcg_threads"] == SINGLE


@pytest.mark.vm
def test_the_choice_reaches_qemu(tmp_path, monkeypatch):
    def stop_here(command, _ports):
        raise VmError(" ".join(command))

    monkeypatch.setenv(threads.VARIABLE, SINGLE)
    monkeypatch.setattr(host, "accelerator", lambda: "tcg")
    monkeypatch.setattr(qemu, "Qemu", stop_here)
    with pytest.raises(VmError, match="-accel tcg,thread=single"):
        create_vm(VmOptions(), tmp_path).start()
