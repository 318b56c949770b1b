"""How `tlbtrap agile` chooses its interval, with both guests' runs made up."""

from contextlib import nullcontext

import numpy as np
import pytest

from package.analysis.agile.support import HEAP, event, run_of, walks_of
from tlbtrap import cli
from tlbtrap.analysis.agile import exits, walks
from tlbtrap.commands import agile
from tlbtrap.results import result
from tools.support import sample_result

WALKS = 9997
SHADOW_SECONDS, NATIVE_SECONDS = 8, 0.5


@pytest.fixture
def run_agile(tmp_path, monkeypatch):
    run = run_of([event(1, "fill")], SHADOW_SECONDS)
    trapped = sample_result({"tlb.walks": WALKS, "process.children": 0})
    walked = walks_of([HEAP] * WALKS), np.array([], np.int64), ""
    timed = []
    monkeypatch.setattr(agile.host, "require", lambda _: None)
    monkeypatch.setattr(agile, "NestedVm", lambda *_, **__: nullcontext())
    monkeypatch.setattr(agile, "GuestMachine", lambda _: None)
    monkeypatch.setattr(agile.thp_switch, "set_to", lambda *_: nullcontext())
    monkeypatch.setattr(agile.measurement, "measure_command", lambda *_, **__: trapped)
    monkeypatch.setattr(agile, "_time_natively", lambda _: timed.append(1) or NATIVE_SECONDS)
    monkeypatch.setattr(exits, "record", lambda *_: (0, "", run))
    monkeypatch.setattr(walks, "read", lambda _: walked)

    def start(options):
        status = cli.main(["agile", *options.split(), "-o", str(tmp_path / "out"), "--", "true"])
        return status, bool(timed)

    return start


@pytest.mark.parametrize(
    ("options", "intervals", "is_timed"),
    [
        ("", 100, False),
        ("--intervals=20", 20, False),
        ("--interval=0.125", 4, True),
        ("--interval=0.125 --slowdown=4", 16, False),
        ("--slowdown=4", 2, False),
    ],
)
def test_the_run_has_so_many_intervals(run_agile, tmp_path, capsys, options, intervals, is_timed):
    assert run_agile(options) == (0, is_timed)
    made = result.load(tmp_path / "out")
    assert made.provenance["agile"]["intervals"] == intervals
    # SHSP is nested for the first interval, which also has two of the three exits.
    assert made.counters["shsp.nested"] == 10_000 / intervals - 2
    assert ("under 10 intervals" in capsys.readouterr().err) == (intervals < 10)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--intervals=0", "from 1 to 1,000,000"),
        ("--intervals=1000001", "from 1 to 1,000,000"),
        ("--intervals=5 --interval=1", "neither --interval nor --slowdown"),
        ("--intervals=5 --slowdown=1", "neither --interval nor --slowdown"),
    ],
)
def test_a_bad_count_is_refused(run_agile, capsys, options, reason):
    assert run_agile(options) == (2, False)
    assert reason in capsys.readouterr().err
