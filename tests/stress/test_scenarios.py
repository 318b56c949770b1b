"""Each mm operation leaves every byte right, and every page still trapping."""

import re
from itertools import product
from pathlib import Path

import pytest

from stress.machine import KINDS, assert_all_counted
from tlbtrap.build.files import PROJECT

SCENARIOS = [
    name
    for source in sorted((Path(__file__).parent / "mmstress").glob("scenarios_*.c"))
    for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)
]


def setting(machine, marker, mode, *marks):
    return pytest.param(machine, marker, mode, id=f"{machine}-{marker}-{mode}", marks=marks)


SETTINGS = [
    setting("plain", "reserved", "precise"),
    setting("pti", "absent", "precise,private", pytest.mark.long),
    setting("kmemleak", "reserved", "fast,reattach", pytest.mark.long),
    setting("52-bit", "absent", "precise,reattach", pytest.mark.long),
]

# What trapping promises to be right through.
OPERATIONS = {
    *("4 KiB pages", "mTHP", "THP", "hugetlb 2 MiB", "hugetlb 1 GiB"),
    *("anonymous memory", "file memory", "shared memory", "instruction misses", "kernel accesses"),
    *("fork", "vfork", "exec", "totals and per-process counts", "exit in mid-trap"),
    *("SIGKILL in mid-trap", "mremap", "mprotect", "madvise", "brk", "copy-on-write", "swap"),
    *("KSM", "compaction", "NUMA migration", "THP split", "THP collapse", "userfaultfd", "futex"),
    *("O_DIRECT", "ptrace", "core dumps", "instructions that touch several pages"),
    "invalidations",
}


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("machine, marker, mode", SETTINGS, indirect=["machine"])
def test_scenario(machine, marker, mode, scenario):
    machine.use_marker(marker)
    counters = machine.mmstress("scenario", scenario, mode)
    # That one's instruction needs more huge pages than the L1 holds.
    spares = scenario == "straddling_operands" and "precise" in mode
    assert_all_counted(counters, ["engine.spared_evictions"] if spares else [])


@pytest.mark.parametrize("marker", ["reserved", "absent"])
def test_a_few_attachments_come_and_go_under_load(machine, marker):
    """test_lifecycle.py has hundreds."""
    machine.use_marker(marker)
    assert all(machine.mmstress("cycles", 12).values())


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario_with_ordered_tables(machine, scenario):
    machine.use_marker("reserved")
    machine.mmstress("ordered", scenario, "precise")
    stats = machine.counters("/proc/paging_stats")
    assert stats["tables.placed"] and stats["tables.issued_pages"] == stats["held.pages"] == 0


def test_the_manual_gives_each_operation_its_scenarios():
    section = (
        (PROJECT / "docs/contributing.md").read_text().split("## Scenarios")[1].split("\n## ")[0]
    )
    rows = dict(re.findall(r"^\| ([^|]+) \| (`[^|]+) \|$", section, re.MULTILINE))
    assert set(rows) >= OPERATIONS
    assert set(re.findall(r"`(\w+)`", " ".join(rows.values()))) == set(SCENARIOS)


def test_the_scenarios_meet_every_kind_of_paging():
    """Each machine proves, as it boots, that it is of its kind."""
    kinds = [KINDS[setting.values[0]] for setting in SETTINGS]
    assert {(kind.levels, kind.pti) for kind in kinds} == set(product((4, 5), (False, True)))
