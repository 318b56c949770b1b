"""`tlbtrap run` as a user on a stock kernel meets it: each test is a boot."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tlbtrap import host
from tlbtrap.results import result
from tlbtrap.vm import Vm, VmOptions
from tools.support import (
    GUPS,
    assert_adds_up,
    assert_refused,
    needs_stock_kernel,
    sweeps,
    tlbtrap,
    tool,
)

pytestmark = [pytest.mark.vm, needs_stock_kernel]

SMALL = "--memory=512M", "--cpus=1"


def test_from_a_command_to_a_report(tmp_path: Path) -> None:
    options = ["--memory", "1G", "--paging", "ca", "--thp", "never", "--tlb", "broadwell:l2=512x4"]
    models = ["--model", "range", "--model", "spot:name=small,entries=8"]
    # The output folder is not one that the VM can write.
    (tmp_path / "cwd").mkdir()
    output = ["--record", "--interval", "0.1", "-o", "../out"]
    done = tlbtrap("run", *options, *models, *output, "--", *GUPS, cwd=tmp_path / "cwd")
    assert (done.returncode, done.stdout) == (0, tool(*GUPS).stdout), done.stderr

    measured = result.load(tmp_path / "out")
    configuration, counters = measured.configuration, measured.counters
    assert "l2=512x4" in configuration.tlb and "l1_4k=64x4" in configuration.tlb
    assert configuration.vm and configuration.vm["memory"] == "1G"
    assert measured.provenance["accelerator"] == host.accelerator()
    assert counters["tlb.walks"] > 95_000
    assert counters["footprint.mappings_99"] < 200  # default paging gives thousands

    report = tlbtrap("report", "out", cwd=tmp_path).stdout.decode()
    assert f" {counters['tlb.walks']:,} " in report
    assert "small" in report
    assert f"{configuration.marker} marker" in " ".join(report.split())

    assert_adds_up(measured)
    assert max(measured.details.pcs, key=lambda pc: pc.walks).symbol
    assert sorted(os.listdir(tmp_path)) == ["cwd", "out"]
    assert (tmp_path / "out/trace.bin").stat().st_size > counters["trace.bytes"] > 100_000


def test_the_probe_refuses_the_hardware_engine_on_an_emulator_that_hides(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(host, "accelerator", lambda: "tcg")
    options = VmOptions(memory="512M", qemu_cpu="max,tcg-cpuid=off", boot_args=("pti=off",))
    with Vm(options, tmp_path) as vm:
        # The library's probe is for an emulator that gets past the module's.
        vm.write_file(Path("/sys/module/tlbtrap/parameters/skip_tlb_probe"), "1")
        done = vm.run(["badger-trap", "--engine", "hardware", "command", "echo", "ran"])
        script = "badger-trap pid $$ 2>/dev/null; badger-trap --engine hardware name x"
        from_trapped = vm.run(["sh", "-c", script])
    assert_refused(done, "did not stay in the TLB", 1)
    assert_refused(from_trapped, "start it from an untrapped one", 1)


def test_ctrl_c_keeps_the_counts_and_the_trace(tmp_path: Path, sweeper: Path) -> None:
    shutil.copy(sweeper, tmp_path)
    # The command is deaf to polite signals, and never ends.
    script = "trap '' INT TERM; ./sweeper sweep sweep; echo swept; exec sleep 1000"
    options = [*SMALL, "--timeout=600", "--record", "-o", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "tlbtrap", "run", *options, "--", "sh", "-c", script],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert process.stdout and process.stdout.readline() == b"swept\n"
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130

    measured = result.load(tmp_path / "out")
    assert (measured.configuration.interrupted, measured.configuration.exit_status) == (True, None)
    (child,) = [row for row in measured.details.processes if row.name == "sweeper"]
    assert sweeps(child.counters["tlb.walks"]) == 2
    assert sorted(os.listdir(tmp_path)) == ["out", "sweeper"]
    assert tlbtrap("replay", "out", "-o", "again", cwd=tmp_path).returncode == 0
    assert result.load(tmp_path / "again").counters["tlb.walks"] == measured.counters["tlb.walks"]


def test_a_timeout_fails_and_keeps_the_counts(tmp_path: Path) -> None:
    options = [*SMALL, "--timeout=5", "-o", "out"]
    done = tlbtrap("run", *options, "--", "sleep", "1000", cwd=tmp_path)
    assert done.returncode == 1
    assert b"the run was interrupted" in done.stderr and b"timed out after 5" in done.stderr
    measured = result.load(tmp_path / "out")
    assert measured.configuration.interrupted and measured.counters["tlb.walks"] > 0
    assert_adds_up(measured)


def test_a_failing_command_passes_through_and_gets_its_result(tmp_path: Path) -> None:
    script = 'printf %s "$0" >&2; read -r line; printf %s "$line"; exit 7'
    command = [b"sh", b"-c", script.encode(), b"--not\xffutf8"]
    done = tlbtrap("run", "-o", "out", "--", *command, cwd=tmp_path, input=b"in\xfe put\n")
    assert (done.returncode, done.stdout) == (7, b"in\xfe put")
    assert done.stderr.endswith(b"--not\xffutf8")

    configuration = result.load(tmp_path / "out").configuration
    assert [os.fsencode(argument) for argument in configuration.command] == command
    assert (configuration.exit_status, configuration.interrupted) == (7, False)
