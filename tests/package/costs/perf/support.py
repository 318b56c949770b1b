"""What the tests of perf's files share."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tlbtrap.costs.perf import reading

DATA = Path(__file__).parent / "data"
PERF = shutil.which("perf")


def _perf_counts() -> bool:
    trial = [PERF, "stat", "-e", "faults:u", "true"]
    return bool(PERF) and subprocess.run(trial, capture_output=True).returncode == 0


needs_perf = pytest.mark.skipif(not _perf_counts(), reason="perf may not count here")


def parse(text: str) -> reading.PerfFile:
    return reading.parse(text.encode(), "perf.txt")


def values(text: str) -> dict[str, float | None]:
    return {name: count.value for name, count in parse(text).counts.items()}


def fixture(name: str) -> str:
    return (DATA / name).read_text()
