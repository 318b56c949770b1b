"""Compares the walker, whose caches see only the walks, with caches that see every access."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import SOURCE_FLAGS
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import on_host, plan_of, real_program
from tlbtrap.storage import key_values
from tlbtrap.workloads import real_programs

# Lackey is slow, so the programs are small, and the TLB and the L3 are scaled down with them.
L3_KIB = 20 << 10
# The work for each MiB of footprint.
WORK = {"gups": 37_500, "hashjoin": 12_500, "bfs": 3750, "xslookup": 1000}
PROSE_BYTES = 6250

SOURCES = (
    "benchmarks/experiments/full_caches.c",
    "emulator/**/*.c",
    "userspace-tools/tools/tlbtrap-replay/lackey_lines.c",
    "userspace-tools/lib/error.c",
)


def build(folder: Path) -> Path:
    program = folder / "full-caches"
    sources = [source for pattern in SOURCES for source in PROJECT.glob(pattern)]
    subprocess.run(["cc", "-O2", "-Wall", *SOURCE_FLAGS, *sources, "-o", program], check=True)
    return program


def compare(program: Path, command: Sequence[str], scale: float) -> dict[str, float]:
    """The log is too large to keep, so it goes through a pipe."""
    hardware = f"broadwell:scale={scale},l1_policy=lru", f"l3_kib={round(L3_KIB * scale)}"
    reading, writing = os.pipe()
    lackey = ["valgrind", "--tool=lackey", "--trace-mem=yes", f"--log-fd={writing}", *command]
    with subprocess.Popen(lackey, stdout=subprocess.DEVNULL, pass_fds=[writing]):
        os.close(writing)
        with open(reading, "rb") as log:
            text = subprocess.check_output([program, *hardware], stdin=log, text=True)
    return {key: float(value) for key, value in key_values.pairs(text)}


def against_full_traces(settings: Settings, findings: Findings) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, text = build(Path(folder)), Path(folder, "prose")
        text.write_text(real_programs.prose()[: PROSE_BYTES * settings.mib])
        for name in settings.workloads:
            if real := real_program(name):
                command = *real.command, str(text)
            else:
                command = on_host(plan_of(name, settings, WORK[name] * settings.mib).command)
            findings.add(compare(program, command, settings.scale), workload=name)
