"""What a command finds in the VM, and what comes back from it. All in the shared VM."""

import os
import random
import signal
import sys

import pytest

import tlbtrap

SYS_POLL = 7


def sh(vm, script, **keywords):
    return vm.run(["sh", "-c", script], **keywords)


def test_arguments_arrive_unchanged(vm):
    arguments = [b"", b"a b", b"'\"`$(x)\\", b"two\nlines", b"--", b"*", b"\xff", b"x" * 100_000]
    result = vm.run(["printf", r"%s\0", *arguments])
    assert result.stdout.split(b"\0") == [*arguments, b""]


def test_large_binary_streams_flow_both_ways_at_once(vm):
    data = random.Random(1).randbytes(8 << 20)
    result = vm.run(["tee", "/dev/stderr"], input=data)
    assert (result.returncode, result.stdout == data, result.stderr == data) == (0, True, True)


def test_unread_input_does_not_reach_the_next_command(vm):
    assert vm.run(["head", "-c1"], input=b"x" * (1 << 20)).stdout == b"x"
    assert vm.run(["cat"]).stdout == b""


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 0", 0), ("exit 255", 255), ("kill -KILL $$", 137), ("kill -PIPE $$", 141)],
)
def test_status(vm, script, status):
    assert sh(vm, script).returncode == status


def test_a_signal_to_the_parent_does_not_stop_the_vm(vm):
    """Programs signal their parents, and an orphan's is the agent."""
    # The C library keeps 32 and 33 for itself.
    numbers = set(range(1, 65)) - {signal.SIGKILL, signal.SIGSTOP, 32, 33}
    assert sh(vm, "\n".join(f"kill -{number} $PPID" for number in numbers)).returncode == 0
    assert sh(vm, "kill -ALRM $$").returncode == 128 + signal.SIGALRM


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        ("no-such-command", 127, "command not found"),
        ("/etc/passwd", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start(vm, command, status, reason):
    result = vm.run([command])
    assert (result.returncode, result.stdout) == (status, b"")
    assert result.stderr.decode() == f"tlbtrap: {command}: {reason}\n"


def test_background_children_are_not_awaited(vm):
    result = sh(vm, "yes >&2 & sleep 1000 & echo $!")
    assert vm.run(["kill", result.stdout.strip()]).returncode == 0


def test_the_working_directory_is_coherent(vm, shared_dir):
    file = shared_dir / "coherent"
    assert sh(vm, "test -e coherent").returncode == 1
    for text in (b"first", b"other", b"a longer one", b"short"):
        file.write_bytes(text)
        assert sh(vm, "cat coherent; printf + >>coherent").stdout == text
        assert file.read_bytes() == text + b"+"


def test_what_a_background_child_has_written_reaches_the_host(vm, shared_dir):
    pid = sh(vm, "exec 3>held; echo open >&3; sleep 1000 & echo $!").stdout.strip()
    assert (shared_dir / "held").read_text() == "open\n"
    vm.run(["kill", pid])


def test_a_file_survives_stat_while_it_is_written(vm, shared_dir):
    sh(vm, "(seq 200000 >growing; touch grown) & until test -s growing -a -e grown; do :; done")
    assert (shared_dir / "growing").read_text().split() == [str(n + 1) for n in range(200000)]


def test_shared_mappings_reach_the_host(vm, shared_dir):
    (shared_dir / "mapped").write_bytes(b"." * 8192)
    code = "import mmap; f = open('mapped', 'r+b'); mmap.mmap(f.fileno(), 0)[4095:4097] = b'ab'"
    assert vm.run([sys.executable, "-S", "-c", code]).stderr == b""
    assert (shared_dir / "mapped").read_bytes() == b"." * 4095 + b"ab" + b"." * 4095


def test_writes_elsewhere_do_not_reach_the_host(vm, tmp_path):
    vm.run(["touch", tmp_path / "file"])
    assert not (tmp_path / "file").exists()
    assert sh(vm, "rm $(mktemp)").returncode == 0


def test_the_environment_is_the_hosts(vm, shared_dir, monkeypatch):
    monkeypatch.setenv("ODD", "a=b\n'c'")
    lines = os.fsdecode(vm.run(["env", "-0"]).stdout).split("\0")[:-1]
    variables = dict(line.split("=", 1) for line in lines)
    assert variables["ODD"] == "a=b\n'c'"
    assert variables["PWD"] == str(shared_dir)
    assert variables["TLBTRAP_TOOLS"] == "/run/tlbtrap"
    assert variables["PATH"].startswith("/run/tlbtrap/bin:")


def test_the_module_is_loaded_and_loads_by_hand(vm):
    result = sh(vm, "rmmod tlbtrap && insmod /run/tlbtrap/kernel/tlbtrap.ko")
    assert (result.returncode, result.stderr) == (0, b"")


def test_tlbtrap_runs_in_the_guest(vm):
    assert vm.run(["tlbtrap", "--version"]).stdout.decode() == f"tlbtrap {tlbtrap.__version__}\n"


def test_the_agent_is_quiet(vm):
    """It takes no page fault while it relays, and udev is gone."""
    script = f"""faults() {{
            until grep -q '^{SYS_POLL} ' /proc/$PPID/syscall; do :; done
            cut -d' ' -f10,12 /proc/$PPID/stat >&2
        }}
        faults; cat; faults"""
    before, after = sh(vm, script, input=bytes(1 << 20)).stderr.splitlines()
    assert before == after
    assert sh(vm, "grep -l udev /proc/*/maps").stdout == b""


def test_provenance(vm):
    assert vm.provenance["accelerator"] in ("kvm", "tcg")
    assert vm.provenance["qemu"][0].isdigit()
    assert vm.provenance["kernel"]
