"""Records a program in a guest once, and replays it on the host under any models."""

import os
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tlbtrap import details
from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.measure.machines import tools_folder
from tlbtrap.options.run import RunOptions


def record(guest: Runner, command: Sequence[str], *options: str, thp: str = "never") -> Path:
    """Records on aged memory. The next recording in this guest replaces the trace."""
    trace = guest.vm.cwd / "trace.bin"
    aged.set_thp(guest, thp)
    guest.call("tlbtrap-fragment", "--age")
    guest.trapped(command, "--model=none", f"--record={trace}", *options)
    return trace


def replay(trace: Path, models: Sequence[str], *options: str) -> Counter[str]:
    command = [
        str(tools_folder() / "tlbtrap-replay"),
        *RunOptions(models=list(models)).arguments(),
        *options,
    ]
    return Counter(details.parse_report(subprocess.check_output([*command, trace], text=True))[1])


def replay_with_deviations(
    trace: Path, models: Sequence[str]
) -> tuple[Counter[str], dict[str, list[int]]]:
    tables = trace.with_suffix(".details")
    counters = replay(trace, models, f"--details={tables}")
    deviations = details.parse(os.fsdecode(tables.read_bytes())).deviations
    tables.unlink()
    return counters, deviations
