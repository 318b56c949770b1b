"""What is read off the untrapped runs, the trapped ones, and the processor."""

import os
import select
import sys

import pytest

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.timing import processor, trapped, untrapped
from tools.support import sample_result


def run_once(*command):
    return untrapped.time_rounds({"only": untrapped.Case(command, "4K")}, 1)["only"][0]


def test_a_run_has_its_childs_time_and_faults(tmp_path):
    program = f"""if 1:
        import os, time
        data = b'x' * (64 << 20)
        while os.times().user < 0.2:
            sum(range(100_000))
        time.sleep(0.3)
        open({str(tmp_path / "user")!r}, 'w').write(str(os.times().user))"""
    run = run_once("sh", "-c", '"$0" -c "$1"; true', sys.executable, program)
    assert float((tmp_path / "user").read_text()) <= run.user_s <= run.wall_s - 0.25
    assert run.minor_faults > 64 * 256


def test_what_a_run_leaves_behind_is_killed(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        run_once("sh", "-c", 'exec >"$0"; sleep 60 &', str(tmp_path / "pipe"))
        assert select.select([pipe], [], [], 30)[0], "the pipe still has a writer"


def test_a_failure_shows_the_end_of_its_stderr():
    with pytest.raises(TlbtrapError, match="sh was killed by signal 9") as failure:
        run_once("sh", "-c", r"seq 100000 >&2; printf '\033[2J\377' >&2; kill -9 $$")
    assert str(failure.value).endswith("\n  100000\n  \\x1b[2J\\xff")
    assert len(str(failure.value)) < 10_000


@pytest.mark.parametrize(
    ("counters", "status", "gap"),
    [
        ({}, 137, "status 137"),
        ({"engine.resets": 1}, 0, "stopped or reset"),
        ({"engine.counting": 0}, 0, "stopped or reset"),
        ({"process.untrapped_children": 3}, 0, "child processes (3)"),
        ({"process.untrapped_execs": 2}, 0, "an exec (2)"),
    ],
)
def test_counts_that_leave_out_part_of_the_run(counters, status, gap):
    [found] = trapped.summary(sample_result(counters, exit_status=status)).gaps
    assert gap in found


def test_a_gap_that_loses_no_walks_does_not_count():
    assert trapped.summary(sample_result({"process.unlisted": 5})).gaps == []


def test_the_nominal_rate_is_not_the_current_one(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(processor, "BASE_KHZ", tmp_path / "base")
    host.CPUINFO.write_text("cpu MHz\t\t: 800.000\nbogomips\t: 4599.99\n")
    assert processor.nominal_mhz() == 2300
    processor.BASE_KHZ.write_text("2100000\n")
    assert processor.nominal_mhz() == 2100


def test_an_emulator_that_hides_its_signature(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    host.CPUINFO.write_text("model name\t: QEMU TCG CPU version 2.5+\n")
    with pytest.raises(TlbtrapError, match="emulated time is not hardware time"):
        processor.refuse_emulation()
