"""Chooses whether TCG runs the vCPUs in turns on one thread, or gives each its own thread.

One thread is the default, for two reasons. With several threads, a vCPU can go on running code that
another vCPU has changed, or a mix of the old and the new code, which crashes a JVM. And a vCPU that
spins for another, as in each TLB shootdown, waits a whole time slice of this machine whenever the
other vCPU's thread has no core.
"""

import os

from tlbtrap.vm.errors import VmError

VARIABLE = "TLBTRAP_TCG_THREADS"
SINGLE, MULTI = "single", "multi"  # the values of QEMU's -accel tcg,thread=


def choose() -> str:
    chosen = os.environ.get(VARIABLE) or SINGLE
    if chosen not in (SINGLE, MULTI):
        raise VmError(f"bad {VARIABLE} {chosen!r}: expected {SINGLE} or {MULTI}", status=2)
    return chosen


def prefer_multi() -> None:
    """Default to a thread for each vCPU, for experiments that need CPUs to run at the same time."""
    os.environ.setdefault(VARIABLE, MULTI)
