"""`tlbtrap scan` on a made-up /proc, its file, and the report of that."""

import csv
import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from package.analysis.scan.machines import SLAB, Memory
from tlbtrap import cli
from tlbtrap.analysis.scan import file, machine, series, trial
from tools.support import VERSION_1

STORED = Path(__file__).parent / "data/scan-v1.json"


@pytest.fixture
def tlbtrap(tmp_path, monkeypatch, capfd):
    memory = Memory(3)
    memory.flags[7] = SLAB
    monkeypatch.setattr(
        series, "Series", partial(series.Series, proc=memory.write(tmp_path / "proc"))
    )
    monkeypatch.setattr(trial, "POOL", tmp_path / "pool")
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert cli.main(list(map(str, arguments))) == status
        said = capfd.readouterr()
        return said.err if status else said.out

    return run


def test_it_prints_saves_and_never_overwrites(tlbtrap):
    printed = tlbtrap("scan", "-o", "out")
    assert "obtainable, by kpageflags: 2." in printed and "1 slab" in printed
    assert printed.split("\n\n")[0] == tlbtrap("report", "out").split("\n\n")[0]
    saved = Path("out/scan.json").read_bytes()
    assert "exists" in tlbtrap("scan", "-o", "out", status=1)
    assert Path("out/scan.json").read_bytes() == saved


def test_an_interval_gives_a_row_for_each_look(tlbtrap):
    assert "2 MiB blocks" in tlbtrap("scan", "--interval=0.1", "--duration=0.15", "-o", "out")
    rows = list(csv.DictReader(tlbtrap("report", "out", "--format=csv").splitlines()))
    assert [row["1G.obtainable"] for row in rows] == ["2", "2"] and int(rows[1]["time_ms"]) >= 100


def test_ctrl_c_ends_a_series_and_saves_it(tlbtrap, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(series.time, "sleep", interrupt)
    tlbtrap("scan", "--interval=60", "-o", "out")
    assert len(file.load(Path("out")).samples) == 1


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--interval=0"], 2, "--interval takes seconds"),
        (["--interval=nan"], 2, "--interval takes seconds"),
        (["--duration=5"], 2, "--duration needs --interval"),
        (["--try-allocate"], 1, "no hugetlb pages of 1 GiB"),
    ],
)
def test_what_it_refuses(tlbtrap, options, status, message):
    assert message in tlbtrap("scan", *options, "-o", "out", status=status)
    assert not Path("out").exists()


def test_a_trial_leaves_the_pool_as_it_was_and_memory_to_spare(tlbtrap, monkeypatch):
    trial.POOL.mkdir()
    (trial.POOL / "nr_hugepages").write_text("1")
    (trial.POOL / "surplus_hugepages").write_text("0")

    def available(*_):
        return (5 - int((trial.POOL / "nr_hugepages").read_text())) << 18

    monkeypatch.setattr(machine, "available_pages", available)
    assert "Allocated, and given back: 3." in tlbtrap("scan", "--try-allocate")
    assert (trial.POOL / "nr_hugepages").read_text() == "1"


def test_version_1_opens_whole(tlbtrap):
    stored = json.loads(STORED.read_text())
    assert json.loads(file.load(STORED).to_json()) == stored
    (reported,) = json.loads(tlbtrap("report", STORED, "--format=json"))["scans"]
    assert reported["figures"] == stored["figures"]


def test_the_page_has_the_picture_beside_results_and_keeps_names_as_text(tlbtrap):
    Path("<b>").mkdir()
    shutil.copy(STORED, "<b>/scan.json")
    page = tlbtrap("report", "<b>", VERSION_1, "--format=html", "--figures=figures")
    assert "Scan: &lt;b&gt;" in page and "<b>" not in page
    assert "data:image/png" in page and "The linear models" in page
    assert Path("figures/memory-1.pdf").read_bytes().startswith(b"%PDF")
    assert "The linear models" not in tlbtrap("report", "<b>", "--format=html")
    assert "only a table or a page" in tlbtrap("report", "<b>", VERSION_1, "--format=csv", status=2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda scan: scan.update(format_version=2), "newer"),
        (lambda scan: scan["figures"].pop("2M.all"), "'2M.all' is missing"),
        (lambda scan: scan["samples"][0].update(time_ms="soon"), "'samples[0].time_ms'"),
        (lambda scan: scan["gigabytes"][0].update(picture="x" * 512), "bad picture"),
        (lambda scan: scan["gigabytes"][0].update(picture="."), "differ in length"),
        (lambda scan: scan["gigabytes"].clear(), "is empty"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tlbtrap, damage, message):
    scan = json.loads(STORED.read_text())
    damage(scan)
    Path("bad.json").write_text(json.dumps(scan))
    assert message in tlbtrap("report", "bad.json", status=1)
