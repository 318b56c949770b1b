"""What the walker loses by seeing only the walks: against caches that see every access."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from parts import Rows
from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import EMULATOR_INCLUDES
from tlbtrap.measure.machines import tools_folder
from tlbtrap.storage import key_values
from tlbtrap.workloads import real_programs, suite

# Lackey is slow, so the programs are small, and the TLB and the L3 shrink with them.
SIZE = 8 << 20
TLB, WALKER = "broadwell:scale=0.0625,l1_policy=lru", "l3_kib=1280"
WORK = {"gups": 300_000, "hashjoin": 100_000, "bfs": 30_000, "xslookup": 8000}
PROSE_BYTES = 50_000

SOURCES = (
    "benchmarks/experiments/full_caches.c",
    "emulator/**/*.c",
    "userspace-tools/tools/tlbtrap-replay/lackey_lines.c",
    "userspace-tools/lib/error.c",
)
INCLUDED = (*EMULATOR_INCLUDES, "userspace-tools/lib", "userspace-tools/tools/tlbtrap-replay")


def build(folder: Path) -> Path:
    program = folder / "full-caches"
    flags = ["-O2", "-Wall", "-D_GNU_SOURCE", f"-I{tools_folder().parent}/include"]
    flags += [f"-iquote{PROJECT / name}" for name in INCLUDED]
    sources = [source for pattern in SOURCES for source in PROJECT.glob(pattern)]
    subprocess.run(["cc", *flags, *sources, "-o", program], check=True)
    return program


def compare(program: Path, command: Sequence[str]) -> dict[str, float]:
    """The log is too large to keep, so it goes through a pipe."""
    reading, writing = os.pipe()
    lackey = ["valgrind", "--tool=lackey", "--trace-mem=yes", f"--log-fd={writing}", *command]
    with subprocess.Popen(lackey, stdout=subprocess.DEVNULL, pass_fds=[writing]):
        os.close(writing)
        with open(reading, "rb") as log:
            text = subprocess.check_output([program, TLB, WALKER], stdin=log, text=True)
    return {key: float(value) for key, value in key_values.pairs(text)}


def against_full_traces() -> Iterator[Rows]:
    rows = [["cycles a walk", "accesses a walk", "full trace", "no fills", "defaults"]]
    rows[0] += ["own rates", "co-runner: full trace", "own rates"]
    with tempfile.TemporaryDirectory() as name:
        program, text = build(Path(name)), Path(name, "prose")
        text.write_text(real_programs.prose()[:PROSE_BYTES])
        commands = {"xz": ["xz", "--threads=1", "--stdout", str(text)]}
        for workload, work in WORK.items():
            first, *rest = suite.plan(workload, SIZE, work=work).command
            commands[workload] = [str(tools_folder() / first), *rest]
        for workload, command in commands.items():
            rows.append([workload, *_cells(compare(program, command))])
    yield rows


def _cells(figures: dict[str, float]) -> list[str]:
    def against(key: str, truth: str) -> str:
        return f"{figures[key]:.1f} ({figures[key] / figures[truth] - 1:+.0%})"

    return [
        f"{figures['accesses_a_walk']:.0f}",
        f"{figures['full']:.1f}",
        against("no_fills", "full"),
        against("default_fills", "full"),
        against("with_fills", "full"),
        f"{figures['corunner_full']:.1f}",
        against("corunner_with_fills", "corunner_full"),
    ]
