"""What is refused on the host: one clear line each, before any kernel is built or booted."""

import os
import shlex
import threading
from pathlib import Path

import pytest

from tlbtrap.measure.machines import tools_folder
from tools.support import assert_refused, needs_stock_kernel, tlbtrap, tool

STOCK_KERNEL = "lacks the tlbtrap patches: use `tlbtrap run` or `tlbtrap vm`"
NO_SUCH_PID = "2147483647"


@pytest.mark.parametrize(
    ("arguments", "reason", "status"),
    [
        ("run -o out", "no command to run", 2),
        ("run -o out -- no-such-program", "no-such-program: command not found", 127),
        ("run -o out -- ./file", "cannot run ./file: Permission denied", 126),
        ("run -o out --model nosuch -- true", "unknown model 'nosuch'", 2),
        ("run -o out --tlb broadwell:l2=100x7 -- true", "l2", 2),
        ("run -o out --tlb '' -- true", "tlb", 2),
        ("run -o out --memory 1 -- true", "--memory", 2),
        ("run -o out --warmup true -- true", "--warmup needs --driver", 2),
        ("run -o out --interval 0.0001 -- true", "--interval takes seconds, from 0.001", 2),
        ("run -o used/traced --record -- true", "used/traced/trace.bin exists", 1),
        (f"attach {NO_SUCH_PID} --record -o out", f"no process has PID {NO_SUCH_PID}", 1),
        ("control 12x start", "'12x' is not a process ID", 2),
        (f"control {NO_SUCH_PID} stop", "trapped", 1),
        ("run -o used -- true", "used/result.json exists", 1),
        ("run -o file/out -- true", "cannot write to file/out: Not a directory", 1),
        (f"run -o {'x' * 300} -- true", "File name too long", 1),
        ("attach 12x -o out", "'12x' is not a process ID", 2),
        ("attach 0 -o out", "'0' is not a process ID", 2),
        (f"attach {NO_SUCH_PID} -o out", f"no process has PID {NO_SUCH_PID}", 1),
        (f"attach {NO_SUCH_PID} --duration nan -o out", "--duration takes seconds", 2),
        (f"attach {NO_SUCH_PID} --model nosuch -o out", "unknown model 'nosuch'", 2),
        (f"attach {NO_SUCH_PID} -o used", "used/result.json exists", 1),
    ],
    ids=lambda value: str(value)[:48],
)
def test_tlbtrap(tmp_path: Path, arguments: str, reason: str, status: int) -> None:
    (tmp_path / "file").touch()
    (tmp_path / "used" / "traced").mkdir(parents=True)
    (tmp_path / "used" / "traced" / "trace.bin").touch()
    (tmp_path / "used" / "result.json").touch()
    # Any build or boot would create the cache.
    places = {"TLBTRAP_TOOLS": str(tools_folder().parent), "TLBTRAP_CACHE": str(tmp_path / "cache")}

    done = tlbtrap(*shlex.split(arguments), cwd=tmp_path, env=os.environ | places)

    assert_refused(done, reason, status)
    assert sorted(os.listdir(tmp_path)) == ["file", "used"]


@pytest.mark.parametrize(
    ("command", "reason", "status"),
    [
        ("badger-trap", "expected 'command', 'pid' or 'name'", 2),
        ("badger-trap command", "needs a program", 2),
        ("badger-trap command no-such-program", "no-such-program: command not found", 127),
        ("badger-trap command /", "cannot run /: Permission denied", 126),
        ("badger-trap pid", "needs a process ID", 2),
        ("badger-trap pid 4294967297", "'4294967297' is not a process ID", 1),
        (f"badger-trap pid {NO_SUCH_PID}", f"no process has PID {NO_SUCH_PID}", 1),
        ("badger-trap name /usr/bin/", "'/usr/bin/' is not a program's name", 1),
        ("badger-trap name xz --engine fast", "options go before 'name'", 2),
        pytest.param(f"badger-trap name {'abcdefgh ' * 500}", "exceed 4095 bytes", 1, id="names"),
        ("badger-trap --engine slow name", "unknown engine 'slow'", 2),
        ("tlbtrap-measure --threads many", "--threads takes shared or private", 2),
        ("tlbtrap-measure --output /dev/null --interval 1 -- true", "needs --details", 2),
        ("tlbtrap-measure --output /dev/null --copy-to . -- true", "needs --details", 2),
        ("tlbtrap-measure --output /dev/null --interval inf -- true", "--interval takes", 2),
        ("tlbtrap-measure --output /dev/null --warmup true -- true", "needs --driver", 2),
        (f"tlbtrap-measure --output /dev/null --driver x --pid {NO_SUCH_PID}", "not to --pid", 2),
        ("tlbtrap-measure --output /dev/null --record / -- echo ran", "cannot write /:", 1),
        ("tlbtrap-measure -- true", "--output is required", 2),
        ("tlbtrap-measure --output /dev/null", "either a command or --pid", 2),
        ("tlbtrap-measure --output /dev/null --duration 1 -- true", "applies to --pid", 2),
        ("tlbtrap-measure --output /dev/null/x -- true", "cannot write /dev/null/x", 1),
    ],
)
def test_c_tools(command: str, reason: str, status: int) -> None:
    assert_refused(tool(*command.split()), reason, status)


def test_a_thread_id_leads_to_its_process() -> None:
    finished = threading.Event()
    thread = threading.Thread(target=finished.wait)
    thread.start()
    try:
        done = tool("badger-trap", "pid", str(thread.native_id))
    finally:
        finished.set()
        thread.join()
    assert_refused(done, f"is a thread: attach to its process, {os.getpid()}")


@needs_stock_kernel
def test_a_stock_kernel_is_named_and_nothing_runs(tmp_path: Path) -> None:
    pid, output = str(os.getpid()), tmp_path / "out"
    assert_refused(tool("badger-trap", "command", "echo", "ran"), STOCK_KERNEL)
    assert_refused(tool("badger-trap", "pid", pid), STOCK_KERNEL)
    assert_refused(tool("badger-trap", "name", "x"), STOCK_KERNEL)
    assert_refused(tool("badger-trap", "--engine", "hardware", "pid", pid), STOCK_KERNEL)
    assert_refused(tlbtrap("attach", pid, "-o", output), STOCK_KERNEL)
    assert_refused(tool("tlbtrap-measure", "--output", output, "--", "echo", "ran"), STOCK_KERNEL)
