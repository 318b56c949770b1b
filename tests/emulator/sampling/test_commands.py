"""--sample and fast-forward through each command that boots a VM."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from package.experiments.sweep.support import results
from tlbtrap import timing
from tlbtrap.build.files import PROJECT
from tlbtrap.results import result, uncertainty
from tools.support import assert_adds_up, tlbtrap

pytestmark = pytest.mark.vm

SMALL = "--memory=512M", "--cpus=1"
PAGES, UPDATES = 16384, 1_200_000
GUPS = "gups", "--size=64M", f"--updates={UPDATES}"
WALKS = PAGES + UPDATES * (1 - 1536 / PAGES)


def assert_estimated(measured):
    assert uncertainty.is_estimated(measured)
    assert measured.counters["tlb.walks"] == pytest.approx(WALKS, rel=0.06)


def test_a_guest_with_a_model_file_and_intervals_live_and_in_replay(tmp_path):
    model = f"--model-file={PROJECT / 'docs/examples/l3.c'}"
    options = *SMALL, "--nested", "--host-paging=ca", "--paging=ca", "--thp=never", "--interval=1"
    done = tlbtrap("run", "--sample", *options, model, "--record", "-o", tmp_path, "--", *GUPS)
    assert done.returncode == 0, done.stderr
    live = result.load(tmp_path)
    assert_estimated(live)
    assert_adds_up(live)
    assert live.counters["range.hits"] > 0.95 * live.counters["tlb.walks"]
    assert live.counters["l3.hits"] + live.counters["l3.misses"] == live.counters["tlb.walks"]
    assert tlbtrap("replay", tmp_path, model, "-o", tmp_path / "again").returncode == 0
    assert result.load(tmp_path / "again").counters == live.counters


def test_a_sweep_records_once_with_the_warm_up_of_its_slowest_model(tmp_path):
    (tmp_path / "s.toml").write_text(
        f'options = "--sample {" ".join(SMALL)}"\nmodels = ["spot", "range:entries=256"]\n'
        f"[workloads]\ngups = {list(GUPS)}\n"
    )
    done = tlbtrap("sweep", tmp_path / "s.toml")
    assert done.returncode == 0, done.stderr
    first, second = results(tmp_path / "s.out").values()
    assert_estimated(first)
    assert first.counters["tlb.walks"] == second.counters["tlb.walks"]
    assert first.configuration.sample.endswith(f"warm_up={16 * 256}")


def test_a_timing_keeps_the_margin_of_its_walks(tmp_path):
    done = tlbtrap("time", "--sample", "--runs=3", *SMALL, "-o", tmp_path, "--", *GUPS, "--huge")
    assert b"sampled" in done.stdout + done.stderr
    assert_estimated(result.load(tmp_path / "4K"))
    assert 0.005 * WALKS < timing.load(tmp_path).trapped["4K"].margin < 0.1 * WALKS


def pieces_from(terminal):
    with suppress(OSError):  # a terminal's end of file
        while piece := os.read(terminal, 4096):
            yield piece
    os.close(terminal)


def test_a_long_run_shows_its_progress_on_a_terminal(tmp_path):
    """The command lasts until the line has been seen."""
    script = f"{' '.join(GUPS)} >/dev/null; until [ -e seen ]; do sleep 1; done"
    run = sys.executable, "-m", "tlbtrap", "run", "--sample", "--timeout=300", *SMALL, "-o", "out"
    line = rb"\d:\d\d  1\.\d M walks, sampled \(95%: 1\.\d to 1\.\d M\)"
    terminal, theirs = pty.openpty()
    with subprocess.Popen(
        [*run, "--", "sh", "-c", script], cwd=tmp_path, stdin=subprocess.DEVNULL, stderr=theirs
    ) as running:
        os.close(theirs)
        shown = b""
        for piece in pieces_from(terminal):
            shown += piece
            if re.search(line, shown):
                (tmp_path / "seen").touch()
    assert running.returncode == 0 and re.search(line, shown)


def test_a_background_job_shows_no_progress(tmp_path):
    """The line would erase what the user is typing."""
    run = sys.executable, "-m", "tlbtrap", "run", "--timeout=300", *SMALL, "-o", "out", "--"
    shell = "setsid", "--ctty", "--wait", "bash", "-m", "-c", '"$@" </dev/null & wait $!', "bash"
    terminal, theirs = pty.openpty()
    with subprocess.Popen(
        [*shell, *run, "sleep", "12"], cwd=tmp_path, stdin=theirs, stderr=theirs
    ) as running:
        os.close(theirs)
        shown = b"".join(pieces_from(terminal))
    assert running.returncode == 0 and not re.search(rb"0:1\d  \d+ walks", shown)
