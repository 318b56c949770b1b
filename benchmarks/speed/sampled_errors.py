"""How near sampled runs of the large programs come to exact ones, on shorter inputs."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from speed.figures import Figure, Target, at_least, at_most
from speed.large_programs import PROGRAMS
from speed.sampled_runs import scratch, seconds_of
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.lab.recording import replay
from tlbtrap.experiments.scheduling.child import TLBTRAP
from tlbtrap.results import result, uncertainty
from tlbtrap.terminal import ui

Counters = Mapping[str, int]

# Of the full size, at which `precise` would take half an hour for each.
SIZES = {"gpmetis": 0.015, "mawk": 0.05, "sqlite3": 0.15, "xz": 0.03, "java": 0.014}
LIVE_SEEDS = 5
REPLAYED_SEEDS = 40
WALKS = "tlb.walks"
SHARES = "range.hits", "spot.correct", "segment.hits", "segment.ideal_hits"
# `walker` and `asap` have no shares.
MORE_MODELS = "range", "spot", "segment", "clustered", "hybrid", "spectlb", "distance"
MORE_SHARES = *SHARES, "clustered.misses", "hybrid.walks", "spectlb.correct", "distance.hits"
# Under default paging most shares are near 0, where no estimate could be far off.
OPTIONS = "--paging=ca", "--thp=never", "--cpus=1"


def against_precise() -> Iterator[Figure]:
    for name, program in PROGRAMS.items():
        with scratch() as folder:
            command = program(folder, SIZES[name])
            exact = _counters(command, folder, "exact", "--record")
            live = [_sampled(command, folder, seed) for seed in range(1, LIVE_SEEDS + 1)]
            trace, seeds = folder / "exact/trace.bin", range(1, REPLAYED_SEEDS + 1)
            replayed = [replay(trace, (), f"--sample-seed={seed}") for seed in seeds]
            all_exact, *all_sampled = (
                replay(trace, MORE_MODELS, *options)
                for options in ([], *([f"--sample-seed={seed}"] for seed in seeds[:LIVE_SEEDS]))
            )
        ui.say(
            f"{name}: {exact[WALKS]:,} walks and {exact['traps']:,} traps, or sampled "
            f"{live[0]['traps']:,}; shares "
            + ", ".join(f"{key} {exact[key] / exact[WALKS]:.1%}" for key in SHARES)
        )
        yield from _errors(name, "modelled, live", exact, live, SHARES)
        yield from _errors(name, "modelled, on its trace", all_exact, all_sampled, MORE_SHARES)
        yield _coverage(name, exact, replayed)


def _counters(command: Sequence[str], folder: Path, name: str, option: str) -> Counters:
    """Each run has a boot of its own, so that all find memory in about the same state."""
    seconds_of([*TLBTRAP, "run", *OPTIONS, option, "-o", name, "--", *command], folder)
    return result.load(folder / name).counters


def _sampled(command: Sequence[str], folder: Path, seed: int) -> Counters:
    counters = _counters(command, folder, f"seed-{seed}", f"--sample-seed={seed}")
    if uncertainty.has_too_few_bursts(counters) or not counters["sample.bursts"]:
        raise TlbtrapError(f"{command[0]} is too short to be sampled")
    return counters


def _rms(errors: Sequence[float]) -> float:
    return math.sqrt(statistics.fmean(error * error for error in errors))


def _percent(name: str, target: Target, label: str, part: float) -> Figure:
    return Figure(name, target, label, [100 * part], [1], "")


def _errors(
    name: str, label: str, exact: Counters, runs: Sequence[Counters], keys: Sequence[str]
) -> Iterator[Figure]:
    walks = [abs(run[WALKS] / exact[WALKS] - 1) for run in runs]
    yield _percent(f"{name}'s walks, % off, rms", at_most(3), label, _rms(walks))
    yield _percent(f"{name}'s walks, % off, at worst", at_most(6), label, max(walks))
    shares = [
        [abs(run[key] / run[WALKS] - exact[key] / exact[WALKS]) for run in runs] for key in keys
    ]
    yield _percent(f"{name}'s shares, points off, rms", at_most(2), label, max(map(_rms, shares)))
    yield _percent(
        f"{name}'s shares, points off, at worst", at_most(4), label, max(map(max, shares))
    )


def _coverage(name: str, exact: Counters, runs: Sequence[Counters]) -> Figure:
    """Of the counter whose intervals do worst."""
    held = min(
        sum(run[f"sample.low.{key}"] <= exact[key] <= run[f"sample.high.{key}"] for run in runs)
        for key in (WALKS, *SHARES)
    )
    title = f"{name}'s intervals that hold the exact count"
    return Figure(title, at_least(0.9), "modelled, on its trace", [held], [len(runs)], "seeds")
