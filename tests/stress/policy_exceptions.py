"""The selftests' cases that assert what a policy exists to change. See docs/contributing.md."""

import re
from typing import NamedTuple

POPULATING = ("eager", "eager-unaligned")
NO_HUGE_FAULTS = ("reserve", "ca+reserve", "promote")
MID_MIGRATION = "Bail out! read and ioctl return unmatched results for swap"


class Excuse(NamedTuple):
    policies: tuple[str, ...]
    program: str
    cases: tuple[str, ...] = ()  # these may be lost in any way
    skips: str | None = None  # and any case may be skipped, for a reason that matches this


EXCUSES = [
    Excuse(POPULATING, "madv_populate", ("11", "14", "exit")),
    Excuse(NO_HUGE_FAULTS, "mkdirty", ("2", "4", "5")),
    Excuse(NO_HUGE_FAULTS, "cow", skips="Did not get (a THP|THPs) populated"),
    Excuse((*POPULATING, "ranger"), "cow", skips="MADV_COLLAPSE failed"),
    Excuse(("ranger",), "cow", skips="MADV_PAGEOUT did not work"),
    Excuse(("ranger",), "ksm_functional_tests", (*"123456789", "exit")),
    Excuse(("ranger",), "ksm_tests", ("exit",)),
    Excuse((*NO_HUGE_FAULTS, *POPULATING), "split_huge_page_test", ("1", "2", "3")),
    Excuse((*NO_HUGE_FAULTS, *POPULATING), "soft-dirty", skips="Test test_hugepage huge page"),
    Excuse((*NO_HUGE_FAULTS, *POPULATING, "ranger"), "khugepaged", ("exit",)),
]


def _never_reached(output):
    planned = int(re.search(r"(?m)^1\.\.(\d+)", output)[1])
    reported = re.findall(r"(?m)^(?:not )?ok (\d+)", output)
    return {"exit", *map(str, range(1, planned + 1))} - set(reported)


def expected_to_differ(run, paging, output):
    cases = _never_reached(output) if paging == "ranger" and MID_MIGRATION in output else set()
    for excuse in EXCUSES:
        if excuse.program == run.program and paging in excuse.policies:
            cases.update(excuse.cases)
            if excuse.skips:
                skipped = re.finditer(rf"(?m)^ok (\d+) # SKIP {excuse.skips}", output)
                cases.update(match[1] for match in skipped)
    return cases
