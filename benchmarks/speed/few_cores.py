"""What a program loses when the VM's two CPUs have one core between them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from speed import guests
from speed.figures import Figure, at_most
from tlbtrap.experiments.lab.runner import Runner, booted
from tlbtrap.vm import VmOptions, threads

ROUNDS = 3
GUPS = "gups", "--size=64M", "--updates=50000", "--threads=2"
LONG_GUPS = "gups", "--size=64M", "--updates=1200000"


@contextmanager
def _on_one_core(cpus: int, mode: str = threads.SINGLE) -> Iterator[Runner]:
    """QEMU inherits the affinity, and `mode` chooses its threads."""
    cores, environment = os.sched_getaffinity(0), dict(os.environ)
    options = VmOptions(memory="1G", cpus=cpus, timeout=guests.COMMAND_TIMEOUT_SECONDS)
    with ExitStack() as stack:
        try:
            os.sched_setaffinity(0, {max(cores)})
            os.environ[threads.VARIABLE] = mode
            guest = stack.enter_context(booted(options))
        finally:
            os.sched_setaffinity(0, cores)
            os.environ.clear()
            os.environ.update(environment)
        yield guest


def against_one_cpu() -> Iterator[Figure]:
    for mode in (threads.SINGLE, threads.MULTI):
        with _on_one_core(2, mode) as two, _on_one_core(1) as one:
            rounds = [[vm.trapped(GUPS).seconds for vm in (two, one)] for _ in range(ROUNDS)]
            above, below = zip(*rounds, strict=True)
            title = f"two vCPUs / one, on one core, {mode}"
            yield Figure(title, at_most(2), guests.label(two), above, below, "s")

    # A fair turn for each halves the program's speed.
    with _on_one_core(2) as guest:
        alone = [guest.trapped(LONG_GUPS, "--sample").seconds for _ in range(ROUNDS)]
        guest.call("sh", "-c", "(while :; do :; done) >/dev/null 2>&1 </dev/null &")
        beside = [guest.trapped(LONG_GUPS, "--sample").seconds for _ in range(ROUNDS)]
        title = "sampled, beside a busy vCPU / alone"
        yield Figure(title, at_most(3), guests.label(guest), beside, alone, "s")
