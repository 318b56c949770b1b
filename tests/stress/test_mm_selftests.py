"""Whatever passes untrapped in the kernel's own mm selftests passes trapped too."""

import re
from contextlib import nullcontext

import pytest

from stress import selftests
from stress.selftest_runs import LEFT_OUT, LONG, PROGRAMS, SHORT
from tlbtrap.build import linux_source

pytestmark = pytest.mark.long

CASES = [
    pytest.param(run.machine, marker, run, id=f"{marker}-{run.command}")
    for marker, runs in (("reserved", SHORT), ("absent", SHORT + LONG))
    for run in runs
]


@pytest.fixture(scope="module")
def folder():
    return selftests.build(PROGRAMS)


@pytest.mark.parametrize("machine, marker, run", CASES, indirect=["machine"])
def test_selftest(folder, machine, marker, run):
    machine.use_marker(marker)
    command = [*run.launcher, folder / run.program, *run.command.split()[1:]]
    with nullcontext() if run.giant_pages else machine.giant_pages_taken():
        trapped = machine.run_trapped(command, settings=run.settings)
        assert selftests.passes(trapped), trapped.output

        # Where every case has passed, there is nothing to learn from an untrapped run.
        if not selftests.is_flawless(trapped):
            untrapped = machine.run_untrapped(command, run.settings)
            assert selftests.passes(untrapped) <= selftests.passes(trapped), trapped.output


@pytest.mark.vm
def test_each_program_is_run_or_has_a_reason():
    sources = (linux_source() / selftests.SELFTESTS / "mm").glob("*.c")
    entry = re.compile(r"^(int main\(|TEST_HARNESS_MAIN)", re.MULTILINE)
    programs = {source.stem for source in sources if entry.search(source.read_text())}
    assert programs == {name.removesuffix("_64") for name in PROGRAMS} | set(LEFT_OUT)
