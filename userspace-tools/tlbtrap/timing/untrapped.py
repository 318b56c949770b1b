"""Runs a command untrapped on this machine: once to watch its huge pages, and then to time it."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable
from tlbtrap.timing.record import Run, WarmUp

_SHOWN_STDERR_BYTES = 4096


class Case(NamedTuple):
    command: Sequence[str]
    pages: str  # pages.BASE or pages.HUGE
    path: str | None = None  # a PATH to use in place of our own


class _Started(NamedTuple):
    pid: int
    finish: Callable[[], Run]


def warm_up(case: Case) -> WarmUp:
    with _started(case) as started, thp.watch(started.pid) as peak:
        run = started.finish()
    largest = peak.largest
    share = largest.huge / largest.resident if largest.resident else 0.0
    return WarmUp(peak.tree, share, run.minor_faults)


def time_rounds(cases: Mapping[str, Case], rounds: int) -> dict[str, list[Run]]:
    """Time each case once a round.

    Every other round runs backwards, so that neither drift nor the previous run's after-effects
    favour a case.
    """
    runs: dict[str, list[Run]] = {name: [] for name in cases}
    with ui.progress("Timing") as progress:
        for number in range(rounds):
            progress.update(f"round {number + 1} of {rounds}")
            for name in reversed(list(cases)) if number % 2 else cases:
                with _started(cases[name]) as started:
                    runs[name].append(started.finish())
    return runs


@contextmanager
def _started(case: Case) -> Iterator[_Started]:
    """Start a case in its own session, so that its leftovers can be killed before the next run."""
    command = [*thp.launcher(case.pages), *case.command]
    with tempfile.TemporaryFile() as stderr:
        start = time.monotonic()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            env=None if case.path is None else os.environ | {"PATH": case.path},
            start_new_session=True,
        )

        def finish() -> Run:
            # Wait without reaping, so that the group's ID cannot be reused before we
            # kill the group.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            wall_s = time.monotonic() - start
            os.killpg(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                raise _failure(case, process.returncode, stderr)
            return Run(usage.ru_utime, usage.ru_stime, wall_s, usage.ru_minflt)

        try:
            yield _Started(process.pid, finish)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _failure(case: Case, status: int, stderr: IO[bytes]) -> TlbtrapError:
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    message = f"{printable(case.command[0])} {ending} in an untrapped {case.pages} run"
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _SHOWN_STDERR_BYTES))
    if lines := os.fsdecode(stderr.read()).splitlines():
        message += "; its stderr ends with:" + "".join(f"\n  {printable(line)}" for line in lines)
    return TlbtrapError(message)
