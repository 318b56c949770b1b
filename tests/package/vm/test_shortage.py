"""A guest that runs out of memory says so, and keeps the tools that report on the program."""

import subprocess
import sys
from pathlib import Path

import pytest

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tlbtrap.vm import HostOptions, VmError, VmOptions, create_vm, guest
from tlbtrap.vm.console import Console
from tlbtrap.vm.shortage import Shortages

KILL = "Out of memory: Killed process 80 (a (b) c) total-vm:4194304kB, anon-rss:1kB"
SCORES = "cat /proc/$PPID/oom_score_adj /proc/self/oom_score_adj"


def warning(cause, memory="4G"):
    advice = f"give it more than {memory} with --memory"
    return f"tlbtrap: warning: the VM ran out of memory: {cause}; {advice}\n"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (KILL, "its kernel killed a (b) c"),
        (
            "Out of memory (oom_kill_allocating_task): Killed process 9 (xz) total-vm:1kB",
            "its kernel killed xz",
        ),
        ("Out of memory and no killable processes...", "its kernel has nothing left to kill"),
        ("tlbtrap-agent: the guest is thrashing", "it is thrashing"),
        (f"Memory cgroup o{KILL[1:]}", None),
    ],
)
def test_each_kind_is_told_once(tmp_path, capsys, message, cause):
    console = Console(tmp_path, Shortages("the VM", "--memory", "4G").note)
    console.path.write_text(f"[    1.000000] {message}\r\n" * 2)
    assert console.complaint() is None
    assert capsys.readouterr().err == (warning(cause) if cause else "")


def test_a_kill_is_told_and_belongs_to_its_command(vm, capsys):
    script = "echo 1000 >/proc/$$/oom_score_adj; echo f >/proc/sysrq-trigger; while :; do :; done"
    assert vm.run(["sh", "-c", script]).returncode == 137
    vm.check()
    assert warning("its kernel killed sh") in capsys.readouterr().err
    vm.run(["true"])
    assert vm.shortages.causes == []


def test_a_mapping_larger_than_the_memory_is_told(vm, capsys):
    assert vm.run(["dd", "if=/dev/zero", "of=/dev/null", "bs=8G", "count=1"]).returncode == 1
    vm.check()
    assert warning("dd was refused 8,192 MiB") in capsys.readouterr().err


def test_a_command_that_fills_tmp_keeps_its_counts(vm, capfd):
    fill = ["dd", "if=/dev/zero", "of=/tmp/filler", "bs=1M", "status=none"]
    shrink = "mount -o remount,size=$(($(df -k --output=used /run | tail -1) + 256))k /run"
    assert vm.run(["sh", "-c", shrink]).returncode == 0
    try:
        measured = measurement.measure_command(
            GuestMachine(vm), fill, Request.resolve(RunOptions())
        )
    finally:
        vm.run(["sh", "-c", "rm /tmp/filler; mount -o remount,size=50% /run"])
    cause = "/tmp, which may take half of it, is full"
    assert warning(cause) in capfd.readouterr().err
    assert measured.configuration.exit_status == 1 and measured.counters["tlb.walks"] > 0
    assert measured.provenance["out_of_memory"] == [cause]
    assert any("--memory" in gap for gap in measured.gaps())


@pytest.mark.parametrize(
    "tool",
    [
        "tlbtrap-measure --output /dev/null --",
        "tlbtrap-contiguity --output /dev/null --",
        "tlbtrap-fragment --output /dev/null --percent 1 --",
        "tlbtrap-layout /dev/null default",
    ],
    ids=lambda tool: tool.split()[0],
)
def test_a_tool_escapes_the_oom_killer_and_its_command_does_not(vm, tool):
    done = vm.run(["choom", "-n", "7", "--", *tool.split(), "sh", "-c", SCORES])
    assert done.stdout.split() == [b"-1000", b"7"]


def test_nor_does_a_driver(vm):
    measure = ["tlbtrap-measure", "--output=/dev/null", f"--driver={SCORES}"]
    done = vm.run(["choom", "-n", "7", "--", *measure, "--", "sleep", "1000"])
    assert done.stdout.split() == [b"-1000", b"7"]


def test_the_agent_reads_and_writes_files_itself(vm):
    path, text = guest.RESULTS / "file", "".join(f"{n}\n" for n in range(30_000))
    vm.write_file(path, text)
    assert vm.read_file(path).decode() == text
    with pytest.raises(TlbtrapError, match="cannot read /no/file: No such file"):
        vm.read_file(Path("/no/file"))
    with pytest.raises(TlbtrapError, match="cannot write /dev/full: No space left"):
        vm.write_file(Path("/dev/full"), text)
    assert vm.run(["rm", path]).returncode == 0


@pytest.mark.vm
@pytest.mark.long
@pytest.mark.parametrize("machine", [[], ["--nested"], ["--shadow"]], ids=str)
def test_a_program_that_outgrows_the_memory_is_killed_and_counted(tmp_path, machine):
    options = [*machine, "--cpus=1", "--memory=256M", "--timeout=900", "--engine=fast", "-o", "out"]
    command = [sys.executable, "-m", "tlbtrap", "run", *options, "--", "gups", "--size=220M"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 137 and warning("its kernel killed gups", "256M") in done.stderr
    assert result.load(tmp_path / "out").counters["tlb.walks"] > 10_000


@pytest.mark.vm
@pytest.mark.long
def test_the_timeout_ends_a_guest_whose_files_hold_all_of_its_memory(tmp_path):
    """No kill frees any. Whether the guest thrashes, hangs or panics, the error names the cause."""
    fill = "for folder in /tmp /dev/shm /var/tmp; do cat /dev/zero >$folder/big; done; sleep 1000"
    with create_vm(VmOptions(memory="256M", cpus=1), tmp_path) as vm:
        vm.run(["sh", "-c", "cat /dev/zero >/tmp/big"])
        with pytest.raises(VmError, match=r"^the VM ran out of memory: .* 256M with --memory"):
            vm.run(["sh", "-c", fill], timeout=60)
    vm.console_log.unlink()


@pytest.mark.vm
@pytest.mark.long
def test_a_host_that_runs_out_names_its_own_option(tmp_path, capsys):
    options = VmOptions(memory="256M", cpus=1, host=HostOptions(memory="768M"), timeout=900)
    with pytest.raises(VmError, match="QEMU failed"), create_vm(options, tmp_path) as vm:
        vm.on_host(f"choom -p {vm.qemu_pid} -n 1000; echo f >/proc/sysrq-trigger")
        vm.run(["sleep", "1000"])
    vm.console_log.unlink()
    assert "more than 768M with --host-memory" in capsys.readouterr().err
