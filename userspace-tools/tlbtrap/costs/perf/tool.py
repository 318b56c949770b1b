"""Runs perf stat, to try events or to count a command."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tlbtrap import host
from tlbtrap.costs.perf import reading
from tlbtrap.costs.perf.cpu import Cpu
from tlbtrap.costs.perf.totals import Count
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.measure.machines import LocalMachine, relaying_signals

# We set LC_ALL for perf, and perf sets the others for itself. The command gets its
# original values back.
_PERFS_VARIABLES = ("LC_ALL", "PATH", "PREFIX", "PERF_BUILDID_DIR")

# perf exits with 0 when a signal kills its command, and passes no signal on. So a shell writes the
# command's PID, and then its status, to a file. The shell is bash, because dash drops variables
# with unusual names.
_WAITER = """
trap : HUP INT QUIT TERM
exec {stderr}>&2 2>/dev/null
(echo $BASHPID >"$0"; exec -- "$@" 2>&$stderr {stderr}>&-)
echo $? >>"$0"
"""


class Trial(NamedTuple):
    counts: dict[str, Count]  # empty if perf refused the events
    complaint: str


class Run(NamedTuple):
    output: bytes
    status: int
    memory: thp.Usage


class Perf:
    def __init__(self, cpu: Cpu) -> None:
        program = host.find_program("perf")
        if not program:
            raise TlbtrapError(host.describe_missing([host.PERF]))
        self._program = program
        self._cpu = cpu

    def try_events(self, events: str) -> Trial:
        with LocalMachine().scratch_file() as output:
            process = self._start(
                events,
                output,
                ["true"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
            complaint = " ".join(os.fsdecode(process.communicate()[1]).split())
            with suppress(TlbtrapError):
                return Trial(reading.parse(output.read_bytes(), "perf").counts, complaint)
        return Trial({}, complaint or f"it ended with status {process.returncode}")

    def count(
        self, events: str, command: Sequence[str], environment: Mapping[str, str], *, watch: bool
    ) -> Run:
        """Count a command on this process's streams. With `watch`, also sample its huge pages."""
        machine = LocalMachine()
        with machine.scratch_file() as output, machine.scratch_file() as progress:
            waiter = ["bash", "-p", "-c", _WAITER, str(progress)]
            workload = [*_restoring(environment), *waiter, *command]
            process = self._start(events, output, workload, close_fds=False)
            with (
                relaying_signals(partial(_relay, process, progress)),
                thp.watch(process.pid, with_root=False) if watch else nullcontext() as peak,
            ):
                process.wait()
            noted = progress.read_text().split()
            if len(noted) < 2:
                raise TlbtrapError(
                    f"perf ended with status {process.returncode} before the command did, "
                    "so nothing is saved"
                )
            return Run(output.read_bytes(), int(noted[1]), peak.tree if peak else thp.NO_USAGE)

    def _start(
        self, events: str, output: Path, workload: Sequence[str], **options: Any
    ) -> subprocess.Popen[bytes]:
        cores = self._cpu.cores
        return subprocess.Popen(
            [self._program, "stat", "-x", ",", "-o", output, "-e", events, "--", *workload],
            env=os.environ | {"LC_ALL": "C"},
            preexec_fn=(lambda: os.sched_setaffinity(0, cores)) if self._cpu.pmu else None,
            **options,
        )


def _restoring(environment: Mapping[str, str]) -> list[str]:
    unset = [f"-u{name}" for name in _PERFS_VARIABLES]
    kept = [f"{name}={environment[name]}" for name in _PERFS_VARIABLES if name in environment]
    return ["env", *unset, *kept]


def _relay(perf: subprocess.Popen[bytes], progress: Path, number: int) -> None:
    """Send a signal on to the command, so that perf lives to print its counts."""
    noted = progress.read_text().split()
    if not noted:
        perf.send_signal(number)
    elif len(noted) == 1:
        with suppress(ProcessLookupError):
            os.kill(int(noted[0]), number)
