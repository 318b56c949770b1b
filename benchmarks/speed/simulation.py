"""The engines against cachegrind, which simulates the same TLB in the same guest."""

from collections.abc import Iterator

from speed import guests
from speed.figures import Figure, at_least
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.terminal import ui
from tlbtrap.workloads.real_programs import PROGRAMS, Program

# Reads for each miss, misses in a run, and the target.
MISS_RATES = ((100, 100_000, 5), (10, 300_000, 1.5))
MISS_RATE_ROUNDS = 3
# Cachegrind takes most of `make bench` on these.
PROGRAM_ROUNDS = 2


def precise_engine() -> Iterator[Figure]:
    with guests.boot() as guest:
        for period, misses, target in MISS_RATES:
            rounds = [_loop_round(guest, period, misses) for _ in range(MISS_RATE_ROUNDS)]
            simulated, trapped = zip(*rounds, strict=True)
            name = f"cachegrind / precise, {1 / period:.0%} missing"
            yield Figure(name, at_least(target), guests.label(guest), simulated, trapped, "s")


def _loop_round(guest: Runner, period: int, misses: int) -> tuple[float, float]:
    """The loop times itself, so that cachegrind's slow start does not count against it."""
    command = ["miss-rate", str(period), str(misses)]
    accesses = guest.simulated(command).counts.accesses
    [simulated_ns] = guest.output_values()["ns"]
    counters = guest.trapped(command, "--engine=precise", "--stopped").counters
    [trapped_ns] = guest.output_values()["ns"]

    rate = counters["tlb.l1_misses"] / accesses
    if abs(rate * period - 1) > 0.03:
        raise TlbtrapError(f"{rate:.3%} of accesses missed the L1 TLB, not {1 / period:.0%}")
    return simulated_ns / 1e9, trapped_ns / 1e9


def fast_engine() -> Iterator[Figure]:
    with guests.boot() as guest:
        guest.simulated(["true"])  # reads valgrind's files into the guest's page cache
        for program in PROGRAMS:
            yield _program_figure(guest, program)


def _program_figure(guest: Runner, program: Program) -> Figure:
    simulated, trapped = [], []
    with guest.prepared(program) as command:
        guest.plain(command)  # and this the program's
        plain = guest.plain(command)
        outputs = {guest.output_md5()}
        for _ in range(PROGRAM_ROUNDS):
            simulated.append(guest.simulated(command).seconds)
            outputs.add(guest.output_md5())
            trapped.append(guest.trapped(command, "--engine=fast").seconds)
            outputs.add(guest.output_md5())
    if len(outputs) > 1:
        raise TlbtrapError(f"{program.name}'s output differs from run to run")
    ui.say(f"{program.name} takes {plain:.2f} s with neither")
    name = f"cachegrind / fast, {program.name}"
    return Figure(name, at_least(10), guests.label(guest), simulated, trapped, "s")
