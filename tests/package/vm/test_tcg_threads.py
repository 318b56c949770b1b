"""When TCG runs all vCPUs on one thread."""

from pathlib import Path

import pytest

from tlbtrap import host
from tlbtrap.experiments.scheduling import scheduler
from tlbtrap.vm import HostOptions, VmError, VmOptions, create_vm, qemu, threads
from tlbtrap.vm.threads import MULTI, SINGLE


def test_the_variable_decides(monkeypatch):
    monkeypatch.setenv(threads.VARIABLE, MULTI)
    assert threads.choose() == MULTI
    monkeypatch.setenv(threads.VARIABLE, "2")
    with pytest.raises(VmError, match="expected single or multi"):
        threads.choose()


@pytest.mark.vm
@pytest.mark.parametrize(
    "options",
    [
        pytest.param(None, id="plain", marks=pytest.mark.long),
        pytest.param(HostOptions(memory="1G"), id="nested"),
    ],
)
def test_a_threaded_program_runs_on_one_thread_of_qemus(tmp_path, monkeypatch, options):
    monkeypatch.delenv(threads.VARIABLE)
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

    monkeypatch.setenv(threads.VARIABLE, MULTI)
    monkeypatch.setattr(host, "accelerator", lambda: "tcg")
    monkeypatch.setattr(qemu, "Qemu", stop_here)
    with pytest.raises(VmError, match="-accel tcg,thread=multi"):
        create_vm(VmOptions(), tmp_path).start()


@pytest.mark.parametrize(
    ("accelerator", "mode", "cores"), [("tcg", "", 1), ("tcg", MULTI, 4), ("kvm", "", 4)]
)
def test_a_sweep_gives_a_vm_the_cores_that_it_can_use(monkeypatch, accelerator, mode, cores):
    monkeypatch.setenv(threads.VARIABLE, mode)
    monkeypatch.setattr(host, "accelerator", lambda: accelerator)
    assert scheduler.needs_here(scheduler.needs_of(VmOptions(cpus=4))).cores == cores
