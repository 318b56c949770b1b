"""The engines' counts on real programs, against cachegrind's. `pytest -s` shows the errors."""

import hashlib
import subprocess

import pytest

from tlbtrap.analysis import cachegrind
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.workloads.real_programs import PROGRAMS, SAME_ENVIRONMENT

TOLERANCE = 0.03
MIN_WALKS = 200_000


def describe(count, reference):
    return f"{count:,} ({count / reference - 1:+.2%})"


def case(program):
    marks = () if program.name == "liblinear-train" else pytest.mark.long
    return pytest.param(program, id=program.name, marks=marks)


@pytest.mark.parametrize("program", [case(program) for program in PROGRAMS])
def test_precise_walks_agree_with_cachegrind(vm, tmp_path, program):
    guest = Runner(vm)
    counts, output = tmp_path / "counts", tmp_path / "output"
    with guest.prepared(program) as command, output.open("wb") as stdout:
        # Cachegrind runs on the host meanwhile: in the guest it would take minutes.
        simulate = [*cachegrind.prefix(counts), *program.command, guest.input_path(program)]
        with subprocess.Popen([*SAME_ENVIRONMENT, *simulate], stdout=stdout) as simulation:
            precise = guest.trapped(command, "--engine=precise").counters
            precise_output = guest.output_md5()
            fast = guest.trapped(command, "--engine=fast").counters
            fast_output = guest.output_md5()
    assert simulation.returncode == 0
    reference = cachegrind.parse(counts.read_text())
    print(
        f"\n| {program.name} | {reference.walks:,}",
        describe(precise["tlb.walks"], reference.walks),
        describe(fast["tlb.walks"], reference.walks),
        f"{reference.l1_misses:,}",
        f"{describe(precise['tlb.l1_misses'], reference.l1_misses)} |",
        sep=" | ",
    )

    assert precise_output == fast_output == hashlib.md5(output.read_bytes()).hexdigest()
    assert min(reference.walks, precise["tlb.walks"]) >= MIN_WALKS
    assert precise["tlb.walks_4k"] == precise["tlb.walks"]
    assert precise["tlb.walks"] == pytest.approx(reference.walks, rel=TOLERANCE)
