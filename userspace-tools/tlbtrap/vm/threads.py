"""Whether TCG runs the vCPUs in turns on one thread, or gives each a thread of its own.

One thread is the default, for two reasons. With several, a vCPU can go on running code that
another has changed, or a mix of the old and the new, which crashes a JVM. And a vCPU that spins
for another, as in each TLB shootdown, waits a time slice of this machine's if that has no core.
"""

import os

from tlbtrap.vm.errors import VmError

VARIABLE = "TLBTRAP_TCG_THREADS"
SINGLE, MULTI = "single", "multi"  # as QEMU's -accel tcg,thread= has them


def choose() -> str:
    chosen = os.environ.get(VARIABLE) or SINGLE
    if chosen not in (SINGLE, MULTI):
        raise VmError(f"bad {VARIABLE} {chosen!r}: expected {SINGLE} or {MULTI}", status=2)
    return chosen


def prefer_multi() -> None:
    """For experiments on what CPUs do at the same time."""
    os.environ.setdefault(VARIABLE, MULTI)
