"""Runs commands on this machine, as many at once as its cores and memory hold."""

import os
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.vm import VmOptions, threads
from tlbtrap.vm.options import mebibytes

POLL_SECONDS = 0.05
# The memory of QEMU itself, and of two Python processes.
OVERHEAD_MIB = 512


class Needs(NamedTuple):
    cores: int
    mib: int


NO_VM = Needs(1, OVERHEAD_MIB)


class Job(NamedTuple):
    needs: Needs
    command: Sequence[str]
    # Called when the command has ended, well or not. It returns the jobs that are to come next.
    ended: Callable[[], Sequence["Job"]]
    log: Path


def needs_of(vm: VmOptions) -> Needs:
    return Needs(vm.cpus, mebibytes(vm.host_memory() if vm.host else vm.memory) + OVERHEAD_MIB)


def needs_here(needs: Needs) -> Needs:
    """What a VM needs on this machine, where TCG may run all its CPUs on one core."""
    in_turns = host.accelerator() == "tcg" and threads.choose() == threads.SINGLE
    return needs._replace(cores=1) if in_turns else needs


def room_for(cores: int | None, memory: str | None = None) -> Needs:
    """The room that --cores and --memory give. By default it is all that the machine has."""
    if cores is not None and cores < 1:
        raise TlbtrapError("--cores takes a number from 1 up", status=2)
    if memory is not None and not mebibytes(memory):
        raise TlbtrapError("--memory takes a whole number of M or G", status=2)
    mib = mebibytes(memory) if memory else host.available_bytes() >> 20
    return Needs(cores or len(os.sched_getaffinity(0)), mib)


def run(jobs: Iterable[Job], room: Needs) -> None:
    """Starts the jobs in order. No job outlives this call."""
    waiting = deque(jobs)
    running: dict[subprocess.Popen[bytes], Job] = {}
    try:
        while waiting or running:
            # A job that is larger than the machine runs alone.
            while waiting and (not running or _fit([waiting[0], *running.values()], room)):
                job = waiting.popleft()
                running[start(job.command, job.log)] = job
            time.sleep(POLL_SECONDS)
            for process in [one for one in running if one.poll() is not None]:
                waiting.extendleft(reversed(running.pop(process).ended()))
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.wait()


def _fit(jobs: list[Job], room: Needs) -> bool:
    cores, mib = map(sum, zip(*(job.needs for job in jobs), strict=True))
    return cores <= room.cores and mib <= room.mib


def start(command: Sequence[str], log: Path) -> subprocess.Popen[bytes]:
    """Appends to the log, which another command that makes the same point may be writing too."""
    with log.open("ab") as file:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
