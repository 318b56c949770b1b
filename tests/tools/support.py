"""What the tests of the tools share."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from tlbtrap import details, host
from tlbtrap.measure.machines import tools_folder
from tlbtrap.results import result
from tlbtrap.results.details_json import add_up
from tlbtrap.vm import Vm

PROGRAMS = Path(__file__).parent / "programs"
STORED = Path(__file__).parents[1] / "package/results/data"
VERSION_1 = STORED / "result-v1.json"
VERSION_1_DETAILS = STORED / "result-v1-details.json"
VERSION_1_MODELS = STORED / "result-v1-models.json"
VERSION_1_PLACEMENT = STORED / "result-v1-placement.json"

# The page walks in one sweep of programs/sweeper.c.
PAGES = 8192

# 8,192 pages against 1,536 TLB entries: about four updates in five walk.
GUPS = ["gups", "--size=32M", "--updates=100000", "--touch=scattered"]

# Shell lines that leave GUPS stopped after its first touches, as $pid.
PAUSE_GUPS = f"""{" ".join(GUPS)} --pause >gups.out & pid=$!
    until grep -q '^State:.T' /proc/$pid/status; do sleep 0.1; done"""

needs_stock_kernel = pytest.mark.skipif(
    Path("/proc/sys/vm/paging_policy").exists() or host.TRAP_INTERFACE.exists(),
    reason="this machine runs the patched kernel",
)

Done = subprocess.CompletedProcess[bytes]


def tlbtrap(*arguments: Any, **options: Any) -> Done:
    tools_folder()  # built now, so that no progress line comes among the messages
    command = [sys.executable, "-m", "tlbtrap", *arguments]
    return subprocess.run(command, capture_output=True, **{"input": b"", "timeout": 900, **options})


def tool(name: str, *arguments: Any) -> Done:
    return subprocess.run([tools_folder() / name, *arguments], capture_output=True, timeout=300)


def assert_refused(done: Done, reason: str, status: int | None = None) -> None:
    """One line that gives the reason, a failing status, and no output."""
    message = os.fsdecode(done.stderr)
    assert reason in message
    assert message.count("\n") == 1, message
    assert done.returncode == status if status else done.returncode > 0
    assert done.stdout == b""


def parse_stats(text: bytes) -> dict[str, int]:
    return {key: int(value) for key, value in map(str.split, text.decode().strip().split("\n"))}


def sample_result(counters: dict[str, int] | None = None, **configuration: Any) -> result.Result:
    """The version-1 fixture, with some of its values changed."""
    sample = result.load(VERSION_1)
    return replace(
        sample,
        configuration=replace(sample.configuration, **configuration),
        counters=sample.counters | (counters or {}),
    )


def shell(vm: Vm, folder: Path, script: str) -> Done:
    return vm.run(["sh", "-c", f'cd "$0" || exit; {script}', folder], timeout=300)


def measure(vm: Vm, folder: Path, *arguments: Any) -> result.Result:
    """Run tlbtrap-measure in the VM. Only the counters and the details are this run's."""
    files = ["--output", folder / "out", "--details", folder / "details"]
    done = vm.run(["tlbtrap-measure", *files, *arguments], timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")
    run, counters = details.parse_report((folder / "out").read_text())
    assert run == {"exit_code": "0"}
    tables = details.parse((folder / "details").read_text())
    return replace(sample_result(), counters=counters, details=tables)


def sweeps(walks: int) -> int:
    """So many walks as a number of sweeps, which has to be whole to within 3% of one."""
    whole = round(walks / PAGES)
    assert abs(walks - whole * PAGES) < 0.03 * PAGES
    return whole


def assert_adds_up(measured: result.Result) -> None:
    tables, totals = measured.details, add_up([measured.counters])
    walks = totals["tlb.walks"]
    assert sum(row.walks for row in tables.mappings) + tables.other_mappings == walks
    assert sum(row.walks for row in tables.pcs) + tables.other_pcs == walks
    by_process = add_up([tables.other_processes, *(row.counters for row in tables.processes)])
    assert by_process["tlb.walks"] == walks
    if tables.intervals:
        assert add_up([row.counters for row in tables.intervals]) == totals
        assert all(a.end_ns == b.start_ns for a, b in pairwise(tables.intervals))


def rows(report: str) -> list[list[str]]:
    """The words in each row of a report's table."""
    return [line.split() for line in report.split("\n\n")[0].split("\n")[3:]]
