"""Whether TCG gives each vCPU a thread of its own, or runs them in turns on one.

A vCPU that waits for another, as Linux does in each TLB shootdown, spins. If the other's thread
has no core just then, the wait lasts a time slice of this machine's, which is hundreds of times
its usual length. On a single thread, TCG goes on to the next vCPU as soon as one spins.
"""

import os
import time
from pathlib import Path

from tlbtrap.vm.errors import VmError

VARIABLE = "TLBTRAP_TCG_THREADS"
SINGLE, MULTI = "single", "multi"  # as QEMU's -accel tcg,thread= has them

PROC_STAT = Path("/proc/stat")
SAMPLE_SECONDS = 0.1


def choose(cpus: int) -> str:
    """For a guest that may keep so many CPUs busy."""
    if chosen := os.environ.get(VARIABLE):
        if chosen not in (SINGLE, MULTI):
            raise VmError(f"bad {VARIABLE} {chosen!r}: expected {SINGLE} or {MULTI}", status=2)
        return chosen
    if cpus == 1:
        return MULTI
    cores = os.sched_getaffinity(0)
    # The load may pass, and the choice is for good: it must never cost more than a factor of 2.
    is_short = min(cpus, len(cores)) == 2 and _free(cores) < cpus - 0.5
    return SINGLE if len(cores) == 1 or is_short else MULTI


def _free(cores: set[int]) -> float:
    """How many of these cores are idle now, on average."""
    idle_before, all_before = _ticks(cores)
    time.sleep(SAMPLE_SECONDS)
    idle, everything = _ticks(cores)
    if everything == all_before:  # a sandbox may keep no such figures
        return len(cores)
    return len(cores) * (idle - idle_before) / (everything - all_before)


def _ticks(cores: set[int]) -> tuple[int, int]:
    """The clock ticks that these cores have spent idle, and in all."""
    names = {f"cpu{core}" for core in cores}
    idle = everything = 0
    for words in map(str.split, PROC_STAT.read_text().splitlines()):
        if words and words[0] in names:
            # user, nice, system, idle, iowait, irq, softirq, steal; the rest are parts of these
            ticks = [int(word) for word in words[1:9]]
            idle += sum(ticks[3:5])
            everything += sum(ticks)
    return idle, everything
