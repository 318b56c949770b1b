"""stress-ng's memory stressors, trapped, find nothing wrong with their own results."""

import re

import pytest

from kernel.memory import setting
from stress.machine import HUGETLB_POOL
from stress.stressors import GROUPS, arguments
from tlbtrap.policies import PAGING_POLICIES

pytestmark = pytest.mark.long

CASES = [("reserved", "verifying"), *(("absent", group) for group in GROUPS)]


@pytest.fixture
def small_tmpfs(machine):
    """The stressor `tmpfs` fills the first such file system, however large."""
    machine.sh("mount -o remount,size=32M /run")
    yield
    if machine.vm.running:
        machine.sh("mount -o remount,size=50% /run")


@pytest.mark.parametrize("marker, group", CASES)
def test_stressors(machine, small_tmpfs, marker, group):
    check_stressors(machine, group, marker=marker)


@pytest.mark.parametrize("paging", PAGING_POLICIES[1:])
def test_stressors_under_each_paging_policy(machine, paging):
    with setting(machine, "/proc/sys/vm/segment_min_pages", 256):
        check_stressors(machine, "verifying", ["--paging", paging])


def test_stressors_with_ordered_tables_and_every_model(machine):
    check_stressors(machine, "verifying", ["--ordered-tables", "--model=all"])


def check_stressors(machine, group, options=(), marker="reserved"):
    machine.use_marker(marker)
    command = ["stress-ng", "--verify", "--metrics-brief", "--seed=1", *arguments(group)]
    # Trapped or not, `mmap` fails if it gets a hugetlb page: it protects 4 KiB of it.
    settings = [(HUGETLB_POOL, 0)] if "mmap" in GROUPS[group] else []
    status, output, counters = machine.run_trapped(command, options, settings)
    print(output)
    assert status == 0 and " successful run completed" in output
    assert not re.search(r"stress-ng: (fail|error):", output)

    # One that finds the kernel lacking something does no work, and still succeeds.
    worked = re.findall(r"\] ([\w-]+) +[1-9]\d* +\d+\.\d+ ", output)
    assert set(worked) == set(GROUPS[group])
    assert counters["process.children"] >= len(worked)
