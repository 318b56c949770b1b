"""A result holds its policy's counters, and says so if the policy mostly fell back."""

import json
from dataclasses import replace

import pytest

from tlbtrap.measure import measurement
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.report import count_table
from tlbtrap.results import result
from tools.support import sample_result

PLACED, LEFT = "policy.placed_pages", "policy.fallback_pages"


def caveats(paging, counters):
    measured = replace(sample_result(paging=paging), paging_counters=counters)
    return " ".join(count_table.caveats(measured))


@pytest.mark.parametrize(
    ("paging", "counters", "words"),
    [
        ("eager", {PLACED: 256, LEFT: 768, "populate.skipped.pressure": 1}, "75.0% of"),
        ("eager", {LEFT: 768, "eager.skipped.fragmented": 2}, "free memory was fragmented"),
        (
            "ca",
            {LEFT: 999, "ca.failed.busy": 9, "ca.skipped.no_free_run": 990},
            "no block was free",
        ),
        ("segment", {LEFT: 4096}, "does not apply to mappings of that size"),
        ("ranger", {"ranger.unanchored": 3}, "failed at every try"),
        ("promote", {"promote.failed": 1}, "failed at every try"),
    ],
)
def test_the_report_says_how_much_fell_back_and_why(paging, counters, words):
    assert f"{paging} paging" in caveats(paging, counters) and words in caveats(paging, counters)


@pytest.mark.parametrize(
    ("paging", "counters"),
    [
        ("eager", {}),
        ("eager", {PLACED: 768, LEFT: 768}),
        ("ca", {LEFT: 511}),
        ("default", {LEFT: 4096}),
        ("ranger", {"ranger.failed": 900, "ranger.pages_moved": 512}),
    ],
)
def test_it_says_nothing_of_a_policy_that_did_its_work(paging, counters):
    assert "paging" not in caveats(paging, counters)


def test_the_counters_are_stored(tmp_path):
    result.save(replace(sample_result(), paging_counters={LEFT: 7}), tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["paging_counters"] == {LEFT: 7}
    assert result.load(tmp_path).paging_counters == {LEFT: 7}


@pytest.mark.parametrize(("paging", "key"), [("eager", PLACED), ("segment", LEFT)])
def test_a_run_gets_its_own_policys_counters(vm, paging, key):
    """4 MiB is enough for eager paging, and too little for a segment."""
    command = "gups", "--size=4M", "--updates=10"
    trap = Request.resolve(RunOptions(paging=paging, thp="never"))
    ran = measurement.measure_command(GuestMachine(vm), command, trap)
    assert 1024 <= ran.paging_counters[key] <= ran.counters["footprint.pages"]
    assert any("mostly fell back" in gap for gap in ran.gaps()) == (key == LEFT)
