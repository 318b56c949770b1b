"""Sweeps on this machine: with real VMs, and the scheduler with stand-ins for the points."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from package.experiments.sweep.support import HEAD, results, runs, workload
from tlbtrap import cli
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import local, scheduler
from tlbtrap.experiments.scheduling.scheduler import Needs
from tlbtrap.experiments.sweep import definition
from tlbtrap.experiments.sweep.folder import Folder
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tools.support import sample_result, tlbtrap

VERSION_1 = Path(__file__).parent / "data/point-v1.json"


@pytest.mark.vm
def test_it_records_once_reports_failures_and_then_does_only_what_is_left(tmp_path):
    file = tmp_path / "s.toml"
    file.write_text(f"{HEAD}[workloads]\n{workload('bad', 'test -e mended')}{workload('good')}")
    first = tlbtrap("sweep", file, "--cores=1")
    assert first.returncode == 1 and b"2 of 4 points" in first.stderr
    assert b"bad.default.broadwell.spot.1: FAILED: run ended with 1" in first.stderr
    assert runs(tmp_path) == ["bad", "good"]
    spot, ranges = (
        results(tmp_path / "s.out")[f"good.default.broadwell.{name}.1"].counters
        for name in ("spot", "range-entries=4")
    )
    assert spot["tlb.walks"] == ranges["tlb.walks"] > 1000
    assert "spot.correct" in spot.keys() - ranges.keys() and "range.hits" in ranges

    (tmp_path / "mended").touch()
    file.write_text(file.read_text().replace('["spot",', '["spot", "segment",'))
    assert tlbtrap("sweep", file).returncode == 0
    assert runs(tmp_path) == ["bad", "bad", "good"] and len(results(tmp_path / "s.out")) == 6
    assert tlbtrap("sweep", file, "--list").stdout == b""
    assert tlbtrap("report", *(tmp_path / "s.out").glob("good*")).returncode == 0


def is_awaited(lock):
    return re.search(rf"-> FLOCK .*:{lock.stat().st_ino} ", Path("/proc/locks").read_text())


@pytest.mark.parametrize(
    "victims", ["the sweep alone", pytest.param("all", marks=pytest.mark.long)]
)
@pytest.mark.vm
def test_it_resumes_after_a_kill(tmp_path, victims):
    file = tmp_path / "s.toml"
    waits = workload("b", "until test -e go; do sleep 0.1; done")
    file.write_text(f'options = "--memory 512M --cpus 1"\n[workloads]\n{workload("a")}{waits}')
    command = [sys.executable, "-m", "tlbtrap", "sweep", file, "--cores=1"]
    with subprocess.Popen(command, start_new_session=True) as sweep:
        while not (tmp_path / "ran").exists() or runs(tmp_path) != ["a", "b"]:
            assert sweep.poll() is None
            time.sleep(0.1)
        (os.killpg if victims == "all" else os.kill)(sweep.pid, signal.SIGKILL)
    assert list(results(tmp_path / "s.out")) == ["a.default.broadwell.default.1"]

    with subprocess.Popen(command, stderr=subprocess.PIPE) as again:
        assert again.stderr.readline() == b"Points to make: 1\n"
        (lock,) = tmp_path.glob("s.out/.work/b.*.lock")
        while len(runs(tmp_path)) < 3 and not is_awaited(lock):
            assert again.poll() is None
            time.sleep(0.1)
        (tmp_path / "go").touch()
        assert again.wait() == 0
    assert len(results(tmp_path / "s.out")) == 2
    assert runs(tmp_path) == ["a", "b", "b"][: 3 if victims == "all" else 2]


def test_version_1_counts_as_done_until_the_settings_change(tmp_path):
    def is_done(size):
        (tmp_path / "s").write_text(f'[workloads]\ngups = "gups --size {size}"')
        sweep = definition.read(tmp_path / "s")
        return Folder(sweep, tmp_path).is_done(*sweep.points())

    (tmp_path / "gups.default.broadwell.default.1").mkdir()
    shutil.copy(VERSION_1, tmp_path / "gups.default.broadwell.default.1/point.json")
    assert is_done("8M")
    with pytest.raises(TlbtrapError, match="made with other settings"):
        is_done("16M")


FORMER_TLB = "goldencove:l2_2m=shared,l2_1g=1024x8"
FORMER_WALKER = "walker:l1_fills=0,l2_fills=0,l3_fills=0"


@pytest.mark.parametrize(
    ("tlb", "model", "complaint"),
    [
        ("goldencove", "walker", None),
        (FORMER_TLB, "walker", "'goldencove' in 'tlbs' had other defaults"),
        ("goldencove", FORMER_WALKER, "'walker' in 'models' had other defaults"),
        ("goldencove", "segment", "'segment' in 'models' had other defaults"),
    ],
)
def test_it_adds_no_points_beside_those_of_other_defaults(tmp_path, capsys, tlb, model, complaint):
    def listed(seeds):
        axes = f'tlbs = "goldencove"\nmodels = "{name}"\nseeds = {seeds}\n'
        file.write_text(f'{axes}[workloads]\na = "true"')
        return cli.main(["sweep", str(file), "--list"]), *capsys.readouterr()

    # The sample result stores no schemes, and so has the ideal segment's older rule.
    name = model.partition(":")[0]
    file, point = tmp_path / "s.toml", tmp_path / f"s.out/a.default.goldencove.{name}.1"
    trap = Request.resolve(RunOptions(tlb=tlb, models=[model]))
    result.save(sample_result(tlb=trap.tlb, models=trap.models), point)
    settings = {"command": ["true"], "models": [f"--model={name}"]}
    settings["options"] = ["--paging", "default", "--tlb=goldencove"]
    (point / "point.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | settings))

    assert listed([1])[:2] == (0, "")
    status, commands, said = listed([1, 2])
    if complaint:
        assert status == 1 and complaint in said and not commands
    else:
        assert (status, commands.count("--point=")) == (0, 1)


@pytest.mark.parametrize(
    ("options", "recordings"),
    [
        ("", ["none", "asap", "asap"]),
        ("--ordered-tables", ["none"] * 3),
        ("--nested --ordered-tables", ["none", "asap", "asap"]),
        ("--nested --ordered-tables --host-ordered-tables", ["none"] * 3),
    ],
)
def test_asap_s_tables_reach_no_point_without_it(tmp_path, monkeypatch, options, recordings):
    axes = f'options = "{options}"\nmodels = ["spot", "asap", "all"]\n'
    (tmp_path / "s").write_text(f'{axes}[workloads]\na = "true"')
    sweep, calls = definition.read(tmp_path / "s"), []
    monkeypatch.setattr(Folder, "_call", lambda _, arguments, *rest: calls.append(arguments))
    folder = Folder(sweep, tmp_path / "out")
    for point in sweep.points():
        folder.make(point)
    made = [call[call.index("--record") - 1] for call in calls if call[0] == "run"]
    replayed = [call[-1] for call in calls if call[0] == "replay"]
    models = dict(zip(dict.fromkeys(replayed), made, strict=True))
    assert [models[one] for one in replayed] == [f"--model={name}" for name in recordings]


@pytest.mark.parametrize(
    ("needs", "at_once"),
    [(Needs(1, 1), 4), (Needs(2, 1), 2), (Needs(1, 3), 3), (Needs(9, 99), 1), (None, 1)],
)
def test_as_many_run_at_once_as_cores_and_memory_hold(tmp_path, monkeypatch, needs, at_once):
    (tmp_path / "s").write_text('seeds = [1, 2, 3, 4, 5, 6]\n[workloads]\na = "true"')
    sweep = definition.read(tmp_path / "s")
    folder, running, peaks = Folder(sweep, tmp_path), [], []

    def start(command, _log):
        running.append(command)
        peaks.append(len(running))
        return subprocess.Popen(["true"])

    monkeypatch.setattr(scheduler, "start", start)
    groups = [folder.group(needs, [point]) for point in sweep.points()]
    local.run(groups, Needs(4, 10), lambda task: running.remove(task.command))
    assert max(peaks) == at_once and len(peaks) == 6 and not running
