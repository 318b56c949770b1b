"""`tlbtrap validate`."""

import re
from contextlib import nullcontext

import pytest

from tlbtrap import cli
from tlbtrap.analysis import cachegrind
from tlbtrap.commands import validate
from tlbtrap.measure import measurement
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.vm import VmError
from tools.support import assert_refused, sample_result, tlbtrap

SMALL = "--memory=512M", "--cpus=1"
GUPS = "--", "gups", "--size=16M", "--updates=100000"


def test_the_default_tlb_is_the_geometry_of_the_other_checks():
    assert tuple(cachegrind.geometry_of(Request.resolve(RunOptions()).tlb)) == cachegrind.GEOMETRY


@pytest.mark.vm
def test_our_workloads_pass():
    done = tlbtrap("validate", *SMALL)
    errors = re.findall(rb"(?m)^(?:gups|hashjoin|xslookup) +\S+ +\S+ +(\S+)%", done.stdout)
    assert done.returncode == 0 and len(errors) == 3 and max(abs(float(e)) for e in errors) < 3


@pytest.mark.vm
def test_both_sides_get_the_chosen_tlb_and_a_miss_of_the_tolerance_fails():
    done = tlbtrap("validate", *SMALL, "--tlb=sandybridge", "--tolerance=0", *GUPS)
    row = re.search(r"gups +(\S+) +(\S+)", done.stdout.decode().replace(",", ""))
    # Random updates of 4,096 pages, through 512 entries, after one touch of each.
    assert [int(row[1]), int(row[2])] == pytest.approx([100_000 * 7 / 8 + 4096] * 2, rel=0.06)
    assert done.returncode == 1 and b"more than 0% from cachegrind's" in done.stderr


def test_what_cannot_be_compared_is_refused():
    assert_refused(tlbtrap("validate", "--tlb=broadwell:l2=1200x4"), "power of two", 2)
    assert_refused(tlbtrap("validate", "--tolerance=nan"), "--tolerance", 2)
    assert b"to compare" in tlbtrap("validate", "--", "true").stderr
    assert b"ended with 1" in tlbtrap("validate", "--", "false").stderr


@pytest.mark.parametrize(
    ("cause", "status", "said"),
    [(KeyboardInterrupt(), 130, ""), (VmError("it timed out"), 1, "tlbtrap: it timed out\n")],
)
def test_a_trapped_run_that_is_cut_short_ends_it_cleanly(monkeypatch, capfd, cause, status, said):
    def cut_short(*_, **__):
        raise measurement.Interrupted(sample_result(), cause)

    monkeypatch.setattr(validate, "_simulated", lambda *_: validate.LEAST_WALKS)
    monkeypatch.setattr(validate, "open_machine", lambda _: nullcontext())
    monkeypatch.setattr(measurement, "measure_command", cut_short)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)  # keep pytest's own handlers
    assert cli.main(["validate", *GUPS]) == status
    assert capfd.readouterr().err.endswith(said)
