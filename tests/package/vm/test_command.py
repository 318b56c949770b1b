"""`tlbtrap vm` as a user runs it. Each test costs a boot, so each checks several things."""

import os
import pty
import random
import select
import signal
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from tlbtrap import build

PATIENCE_SECONDS = 300

pytestmark = pytest.mark.vm


@pytest.fixture(scope="module", autouse=True)
def built():
    """A build would write its progress to stderr."""
    build.build_tools()
    build.build_kernel()


@contextmanager
def tlbtrap_vm(*arguments, cwd, stdin=subprocess.DEVNULL, stdout=PIPE, stderr=PIPE):
    command = [sys.executable, "-m", "tlbtrap", "vm", "--memory=512M", "--cpus=1"]
    with subprocess.Popen(
        [*command, f"--timeout={PATIENCE_SECONDS}", *arguments],
        cwd=cwd,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def qemu_sharing(folder):
    """The command line of the QEMU whose guest works in this folder, or None."""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"path={folder}," in (command := os.fsdecode(file.read_bytes())):
                return command
    return None


def console_log(qemu_command):
    return Path(qemu_command.partition("id=console,path=")[2].partition("\0")[0])


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_everything_passes_through_in_an_odd_folder():
    data = random.Random(2).randbytes(1 << 20)
    arguments = ["--", "--cpus", "", "a 'b'"]
    script = r'cat; printf "%s\0" "$(pwd -P)" "$@" >&2; cat /proc/cmdline >cmdline; exit 7'
    # The guest has an empty /var/tmp of its own.
    with tempfile.TemporaryDirectory(" a,b='c\"\n$é\udcff", dir="/var/tmp") as name:
        folder = Path(name).resolve()
        (folder / "log").write_bytes(b"earlier\n")
        command = ["--boot-arg=loglevel=6", "--", "sh", "-c", script, "sh", *arguments]
        with (
            (folder / "log").open("ab") as log,
            tlbtrap_vm(*command, cwd=folder, stdin=PIPE, stdout=log) as process,
        ):
            _, stderr = process.communicate(data)
        assert os.fsdecode(stderr).split("\0") == [str(folder), *arguments, ""]
        assert process.returncode == 7
        assert (folder / "log").read_bytes() == b"earlier\n" + data
        boot_args = (folder / "cmdline").read_text().split()
        assert [arg for arg in boot_args if arg.startswith("loglevel=")][-1] == "loglevel=6"


def test_a_closed_stdout_is_sigpipe_and_success_leaves_no_log(tmp_path):
    with tlbtrap_vm("--", "sh", "-c", "yes; echo $? >&2", cwd=tmp_path) as process:
        assert process.stdout.readline() == b"y\n"
        log = console_log(qemu_sharing(tmp_path))
        assert log.exists()
        process.stdout.close()
        assert process.stderr.read() == b"141\n"
        assert process.wait() == 0
    assert not log.exists()


def test_the_shell_reads_a_script_and_merged_output_keeps_its_order(tmp_path):
    script = b"for i in {1..200}; do echo $i >&$((i % 2 + 1)); done; exit 3\n"
    with tlbtrap_vm(cwd=tmp_path, stdin=PIPE, stderr=subprocess.STDOUT) as process:
        output, _ = process.communicate(script)
    assert (process.returncode, output.split()) == (3, [b"%d" % i for i in range(1, 201)])


def test_ctrl_c_syncs_and_leaves_no_qemu(tmp_path):
    (tmp_path / "mapped").write_bytes(b"....")
    code = """if True:
        import mmap, time
        file = open("mapped", "r+b")
        mapping = mmap.mmap(file.fileno(), 0)
        mapping[:] = b"kept"
        print("ready", flush=True)
        time.sleep(1000)"""
    with tlbtrap_vm("--", sys.executable, "-S", "-c", code, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"ready\n"
        assert qemu_sharing(tmp_path)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert process.returncode == 130
    assert not qemu_sharing(tmp_path)
    assert (tmp_path / "mapped").read_bytes() == b"kept"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_stuck_boot_leaves_no_qemu(tmp_path, number):
    with tlbtrap_vm("--boot-arg=rootdelay=10000", "--", "true", cwd=tmp_path) as process:
        log = console_log(wait_until(lambda: qemu_sharing(tmp_path)))
        process.send_signal(number)
        process.wait()
    wait_until(lambda: not qemu_sharing(tmp_path))
    log.unlink(missing_ok=True)


def test_the_shell_on_a_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # no start-up files
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (31, 97))
    settings = termios.tcgetattr(terminal)

    def type_and_expect(keys, text):
        os.write(keyboard, keys)
        screen = b""
        while text not in screen:
            assert select.select([keyboard], [], [], PATIENCE_SECONDS)[0], screen
            screen += os.read(keyboard, 4096)

    with tlbtrap_vm(cwd=tmp_path, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        type_and_expect(b"stty size\n", b"31 97")
        termios.tcsetwinsize(terminal, (40, 120))
        type_and_expect(b"until stty size | grep 120; do :; done\n", b"40 120")
        type_and_expect(b"sh -c 'echo $((6 * 7))nd; exec sleep 1000'\n", b"42nd")
        type_and_expect(b"\x03", b"^C")
        type_and_expect(b"exit $?\n", b"exit")
        assert process.wait(PATIENCE_SECONDS) == 130
    assert termios.tcgetattr(terminal) == settings
    os.close(keyboard)
    os.close(terminal)
