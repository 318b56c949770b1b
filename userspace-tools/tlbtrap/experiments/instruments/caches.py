"""The lines that a program puts into the walker's caches between walks, from cachegrind.

A trap shows only the accesses that miss the TLB. The walker makes up for the others with
"fills", whose rates are worked out here on the host.
"""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from tlbtrap.analysis import cachegrind
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import guest_of, on_host, plan_of, real_program
from tlbtrap.experiments.lab.recording import record, replay
from tlbtrap.terminal.text import printable
from tlbtrap.workloads.real_programs import SAME_ENVIRONMENT
from tlbtrap.workloads.suite import Command

# The walker's own caches. Cachegrind has only two levels, so the L3 takes a run of its own.
L1S = ("--D1=32768,8,64", "--I1=32768,8,64")
UP_TO_L2, UP_TO_L3 = (*L1S, "--LL=262144,8,64"), (*L1S, "--LL=20971520,20,64")
MOST_FILLS = 10_000

Rates = tuple[float, ...]


def unseen_lines(working: Command, idle: Command, walks: int) -> tuple[str, float]:
    """Returns the walker's options for the work's `walks`, and the work's accesses for each walk.

    The L3 gets the L2's rate, since the footprint dwarfs both, as it does in the ASAP paper.
    """
    with_work, without = (_simulated(on_host(one), UP_TO_L2)[1:] for one in (working, idle))
    accesses, l1_misses, l2_misses = (
        max(more - fewer, 0) / walks for more, fewer in zip(with_work, without, strict=True)
    )
    l1, l2 = (min(rate, MOST_FILLS) for rate in _unseen_rates((l1_misses, l2_misses)))
    return _fill_options((l1, l2, l2)), min(accesses, MOST_FILLS)


def fills(settings: Settings, findings: Findings) -> None:
    """Each program's own rates, and a walk's cycles with them, with none and with the defaults."""
    with guest_of(settings, findings) as guest:
        for name in settings.workloads:
            if program := real_program(name):
                with guest.prepared(program) as command:
                    rates = _rates((*program.command, str(guest.input_path(program))))
                    trace = record(guest, command)
            else:
                own = plan_of(name, settings).command
                rates, trace = _rates(on_host(own)), record(guest, own)
            models = [f"walker:name=own,{_fill_options(rates)}", "walker:name=defaults"]
            models.append(f"walker:name=bare,{_fill_options((0, 0, 0))}")
            by_level = {f"rates.l{level}": rate for level, rate in enumerate(rates, 1)}
            findings.add({**replay(trace, models), **by_level}, workload=name)


def _rates(command: Command) -> Rates:
    tlb, l2, l3 = (_simulated(command, one) for one in (cachegrind.GEOMETRY, UP_TO_L2, UP_TO_L3))
    return _unseen_rates(misses / tlb.walks for misses in (l2.l1_misses, l2.walks, l3.walks))


def _unseen_rates(misses_a_walk: Iterable[float]) -> Rates:
    """Each is one less than the cache's misses, as the walker loads a walk's own data itself."""
    return tuple(max(count - 1, 0) for count in misses_a_walk)


def _fill_options(rates: Rates) -> str:
    return ",".join(f"l{level}_fills={rate:.3f}" for level, rate in enumerate(rates, 1))


@cache
def _simulated(command: Command, geometry: Sequence[str]) -> cachegrind.Counts:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "counts")
        simulated = [*SAME_ENVIRONMENT, *cachegrind.prefix(output, geometry), *command]
        done = subprocess.run(simulated, capture_output=True)
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            ending = f"ended with {done.returncode}: {printable(last_line)}"
            raise TlbtrapError(f"cachegrind, or {Path(command[0]).name} under it, {ending}")
        return cachegrind.parse(output.read_text())
