"""Whole sampled commands, boot included, against the VM alone and against cachegrind."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from speed.figures import Figure, at_least, at_most
from speed.large_programs import PROGRAMS
from tlbtrap import host
from tlbtrap.analysis import cachegrind
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling.child import TLBTRAP
from tlbtrap.results import result, uncertainty
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable
from tlbtrap.terminal.units import PAGE_BYTES

LABEL = "timed under emulation"
NO_THP = "--boot-arg=transparent_hugepage=never"
LEAST_FOOTPRINT = 256 << 20
# One command's time under TCG can differ by half from the next's.
ROUNDS = 3

LARGE_SECONDS = 300
LARGE_UPDATES = 100 << 20
# For the page tables, struct page and the kernel.
SPARE_GIB = 2


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tlbtrap-bench-") as folder:
        yield Path(folder)


def seconds_of(command: Sequence[str], folder: Path) -> float:
    start = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        complaint = printable(done.stderr.decode(errors="replace").strip())
        raise TlbtrapError(f"a command ended with {done.returncode}: {complaint}")
    return time.monotonic() - start


def _sampled(command: Sequence[str], out: Path, option: str) -> tuple[float, dict[str, int]]:
    run = *TLBTRAP, "run", "--sample", "--thp=never", option, "-o", out.name
    seconds = seconds_of([*run, "--", *command], out.parent)
    counters = result.load(out).counters
    ui.say(
        f"{command[0]}: {counters['footprint.pages'] * PAGE_BYTES >> 20:,} MiB, "
        f"{uncertainty.format_count(counters, 'tlb.walks')} walks, {counters['traps']:,} traps"
    )
    return seconds, counters


def real_programs() -> Iterator[Figure]:
    simulated, sampled = [], []
    for name, program in PROGRAMS.items():
        with scratch() as folder:
            command = program(folder, 1)
            plain, trapped = [], []
            for seed in range(1, ROUNDS + 1):
                plain.append(seconds_of([*TLBTRAP, "vm", NO_THP, "--", *command], folder))
                seconds, counters = _sampled(command, folder / f"{seed}", f"--sample-seed={seed}")
                trapped.append(seconds)
            if counters["footprint.pages"] * PAGE_BYTES < LEAST_FOOTPRINT:
                raise TlbtrapError(f"{name}'s footprint is too small for this benchmark")
            # Before cachegrind, under which a JVM can crash.
            yield Figure(f"sampled / untrapped, {name}", at_most(1.3), LABEL, trapped, plain, "s")
            sampled.append(statistics.median(trapped))
            simulated.append(seconds_of([*cachegrind.prefix(folder / "counts"), *command], folder))
        ui.say(f"{name} takes {simulated[-1]:.1f} s under cachegrind")

    above, below = ([statistics.geometric_mean(times)] for times in (simulated, sampled))
    name = "native cachegrind / sampled, geometric mean"
    yield Figure(name, at_least(1), f"host against {LABEL}", above, below, "s")


def large_footprint() -> Iterator[Figure]:
    gib = 16 if host.available_bytes() >> 30 > 16 + SPARE_GIB else 8
    command = "gups", f"--size={gib}G", f"--updates={LARGE_UPDATES}"
    with scratch() as folder:
        seconds, counters = _sampled(command, folder / "out", f"--memory={gib + SPARE_GIB}G")
        seconds += seconds_of([*TLBTRAP, "report", "out"], folder)
    # Each first touch is a walk, and so is all but one update in a thousand.
    expected = (gib << 30) // PAGE_BYTES + LARGE_UPDATES
    if abs(counters["tlb.walks"] / expected - 1) > 0.06:
        raise TlbtrapError(f"{counters['tlb.walks']:,} walks, where arithmetic gives {expected:,}")
    name = f"boot to report, {gib} GiB / 5 minutes"
    yield Figure(name, at_most(1), LABEL, [seconds], [LARGE_SECONDS], "s")
