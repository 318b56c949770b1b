"""Replay on the host against the live run that it repeats."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from speed import guests
from speed.figures import Figure, at_least
from tlbtrap import build, details
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.workloads.real_programs import PROGRAMS

ROUNDS = 3
# Nearly every miss is a walk, which is the most work for replay, and the guest does little else.
GUPS = ("gups", "--size=64M", "--updates=1M")
# Most of a real program's misses hit the L2.
REAL_PROGRAM = PROGRAMS[1]

_GUEST_TRACE = "/run/trace.bin"


def against_live() -> Iterator[Figure]:
    with guests.boot() as guest:
        yield _figure(guest, GUPS)
        with guest.prepared(REAL_PROGRAM) as command:
            yield _figure(guest, command)


def _figure(guest: Runner, command: Sequence[str]) -> Figure:
    recorded = guest.trapped(command, f"--record={_GUEST_TRACE}").counters
    trace = guest.vm.cwd / f"{command[0]}.trace"
    guest.call("mv", _GUEST_TRACE, trace)

    replayed, live = [], []
    for _ in range(ROUNDS):
        # Without --record, which would slow the live side.
        run = guest.trapped(command)
        live.append(run.counters["tlb.l1_misses"] / run.seconds / 1e6)
        replayed.append(recorded["tlb.l1_misses"] / _replay_seconds(trace, recorded) / 1e6)
    label = f"host against {guests.label(guest)}"
    return Figure(f"replay / live, {command[0]}", at_least(60), label, replayed, live, "M/s")


def _replay_seconds(trace: Path, recorded: dict[str, int]) -> float:
    command = [build.build_tools() / "bin/tlbtrap-replay", trace]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.monotonic() - start
    if done.returncode:
        raise TlbtrapError(f"replay failed: {done.stderr.strip()}")

    _, counters = details.parse_report(done.stdout)
    for key in ("tlb.l1_misses", "tlb.walks", "range.hits", "spot.correct", "segment.hits"):
        if counters[key] != recorded[key]:
            raise TlbtrapError(f"replay gave {key} {counters[key]}, the live run {recorded[key]}")
    return seconds
