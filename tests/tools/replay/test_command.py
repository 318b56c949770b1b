"""`tlbtrap replay`, from its arguments to a result that `tlbtrap report` can show."""

import json
import shutil
import subprocess
import sys

import pytest

from tlbtrap.results import result
from tools.support import VERSION_1_MODELS

from .events import life, miss
from .test_lackey import COUNTERS, LOG

MS = 1_000_000


@pytest.fixture
def recorded(tools, tmp_path):
    """The folder of a run with --record."""
    configuration = result.Configuration(
        command=["./server", "-x"],
        tlb="broadwell",
        models=["range", "spot", "segment"],
        engine="precise",
        paging="ca",
        interval_s=0.01,
        exit_status=3,
    )
    folder = tmp_path / "run"
    result.save(result.Result(configuration, {"accelerator": "tcg"}, {"traps": 7}), folder)
    events = life(1, [miss(1, page, page * 5 * MS) for page in range(5)], end=25 * MS)
    (folder / "trace.bin").write_bytes(tools.record(events))
    return folder


def test_a_folder_keeps_its_configuration_and_provenance(tlbtrap, recorded, tmp_path):
    tlbtrap("replay", "run", "--tlb", "broadwell:l2=8", "--model", "spot:name=small", "-o", "new")
    replayed = result.load(tmp_path / "new")
    config = replayed.configuration
    assert (config.command, config.paging, config.exit_status) == (["./server", "-x"], "ca", 3)
    assert config.replay_of == str(recorded / "trace.bin")
    assert ",l2=8," in config.tlb
    assert [model.partition(":")[0] for model in config.models] == ["spot"]
    assert replayed.provenance["accelerator"] == "tcg"
    assert (replayed.counters["traps"], replayed.counters["small.unpredicted"]) == (7, 5)
    assert [i.counters["tlb.walks"] for i in replayed.details.intervals] == [2, 2, 1]
    assert "server" in tlbtrap("report", "new").out


def test_a_bare_trace(tlbtrap, recorded, tmp_path):
    tlbtrap("replay", "run/trace.bin", "-o", "new")
    replayed = result.load(tmp_path / "new")
    assert (replayed.configuration.engine, replayed.configuration.paging) == ("precise", None)
    assert len(replayed.configuration.models) == 3
    assert replayed.counters["range.misses"] == 5
    assert "replayed" in tlbtrap("report", "new").out


def test_a_lackey_log_from_a_pipe(tlbtrap, tmp_path):
    command = [sys.executable, "-m", "tlbtrap", "replay", "-", "-o", "new"]
    log = LOG.replace(b"./a b", b"./a b\\ c \xff")
    done = subprocess.run(command, input=log, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"need physical addresses" in done.stderr

    replayed = result.load(tmp_path / "new")
    assert replayed.counters == COUNTERS
    assert replayed.configuration.command == ["./a", "b c", "\udcff"]
    report = " ".join(tlbtrap("report", "new").out.split())
    assert "lackey" in report
    assert "left out: range, spot, segment" in report


def test_refusals_write_nothing(tlbtrap, recorded, tmp_path):
    def refusal(*arguments, status=1):
        output = tlbtrap("replay", *arguments, "-o", "new", status=status)
        assert output.err.count("\n") == 1
        assert not (tmp_path / "new").exists()
        return output.err

    assert "l1_4k is 8, not 64x4" in refusal("run", "--tlb", "broadwell:l1_4k=8", status=2)
    assert "--interval takes" in refusal("run", "--interval", "0", status=2)
    assert "No such file" in refusal("absent")
    assert "not a tlbtrap trace" in refusal("run/result.json")

    saved = (recorded / "result.json").read_text()
    assert "exists" in tlbtrap("replay", "run", "-o", "run", status=1).err
    assert (recorded / "result.json").read_text() == saved

    (recorded / "result.json").write_text(saved.replace('"traps": 7', '"traps": 8'))
    assert "is not from the run" in refusal("run")
    shutil.move(recorded / "trace.bin", tmp_path)
    assert "make the run with --record" in refusal("run")


def test_a_replay_keeps_the_paging_policys_counters(tlbtrap, recorded, tmp_path):
    path = recorded / "result.json"
    fell_back = {"paging_counters": {"policy.fallback_pages": 4096}}
    path.write_text(json.dumps(json.loads(path.read_text()) | fell_back))
    tlbtrap("replay", "run", "-o", "new")
    assert "ca paging mostly fell back" in " ".join(tlbtrap("report", "new").out.split())


def test_a_stored_ideal_segment_of_the_older_rule_is_told_from_a_new_one(tlbtrap, recorded):
    tlbtrap("replay", "run", "-o", "new")
    older = VERSION_1_MODELS
    report = " ".join(tlbtrap("report", str(older), "new").out.split())
    assert "all long-lived regions" in report and "all regions that last" in report
    assert report.count("by an older rule") == 1 and "new: its ideal" not in report
