"""The page walker's unseen lines, from cachegrind on the host."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tlbtrap.analysis import cachegrind
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.instruments import fills
from tlbtrap.measure.machines import tools_folder
from tlbtrap.terminal.text import printable
from tlbtrap.workloads import suite

# The ASAP paper's L1 and L2. The footprint dwarfs both, as the paper's does its L3 too.
CACHES = (*fills.L1S, fills.L2)
MOST_FILLS = 10_000


def unseen_lines(working: suite.Command, idle: suite.Command, walks: int) -> tuple[str, float]:
    """The walker's options for the work's `walks`; and the work's accesses for each."""
    accesses, l1_misses, l2_misses = (
        max(with_work - without, 0) / walks
        for with_work, without in zip(_cached(working), _cached(idle), strict=True)
    )
    l1, l2 = (min(rate, MOST_FILLS) for rate in fills.unseen_rates((l1_misses, l2_misses)))
    return fills.settings_for((l1, l2, l2)), min(accesses, MOST_FILLS)


@cache
def _cached(command: suite.Command) -> tuple[int, ...]:
    """Its data accesses, and their misses in the two caches."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "counts")
        program = str(tools_folder() / command[0])
        simulated = [*cachegrind.prefix(output, CACHES), program, *command[1:]]
        done = subprocess.run(simulated, capture_output=True)
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            ending = f"ended with {done.returncode}: {printable(last_line)}"
            raise TlbtrapError(f"cachegrind, or {command[0]} under it, {ending}")
        return cachegrind.parse(output.read_text())[1:]
