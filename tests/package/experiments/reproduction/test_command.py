"""`tlbtrap reproduce` and its folder, with the one experiment that needs no VM."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.experiments.catalogue import definitions, records
from tlbtrap.experiments.instruments.migration import modelled
from tlbtrap.experiments.reproduction import folder
from tools.support import assert_refused, tlbtrap

NAME = "contiguitas-13"
VERSION_1 = Path(__file__).with_name("data") / "migration-v1.json"


@pytest.fixture
def quick(tmp_path):
    """An output folder that has the run already."""
    (tmp_path / "quick/runs").mkdir(parents=True)
    shutil.copy(VERSION_1, tmp_path / "quick/runs/migration.json")
    return tmp_path / "quick"


def reproduce(quick, *options):
    return tlbtrap("reproduce", NAME, *options, "-o", quick.parent)


def made(output, settings):
    run = definitions.Run("small", 0, {"quick": settings})
    return folder.Folder(output, sample=settings.sample).make(run)


def contents(path):
    return {one: one.read_bytes() for one in path.rglob("[!.]*") if one.is_file()}


def edit_run(quick, change):
    path = quick / "runs/migration.json"
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_every_name_is_listed_with_its_time():
    rows = [line.split("|") for line in tlbtrap("reproduce").stdout.decode().splitlines()[2:-2]]
    minutes = {row[1].strip(): int(row[2]) for row in rows}
    assert list(minutes) == [*definitions.experiments(), "policies", "models", "contiguitas", "all"]
    assert min(minutes.values()) > 0


def test_an_experiment_is_run_and_drawn(tmp_path):
    quick = tmp_path / "with space/quick"
    done = reproduce(quick)
    assert done.returncode == 0, done.stderr
    assert done.stdout == (quick / f"{NAME}.md").read_bytes()
    assert b"Figure 13" in (quick / f"{NAME}.svg").read_bytes()
    assert (quick / f"{NAME}.pdf").read_bytes().startswith(b"%PDF")
    with (quick / f"{NAME}.csv").open() as file:
        cells = {tuple(row[:3]): row[3] for row in csv.reader(file)}
    assert (
        float(cells["unavailable", "8", "software"]) == modelled(8)["software.unavailable_cycles"]
    )
    assert "reproduce" in records.load(quick / "runs/migration.json").provenance["command_line"]


def test_a_stored_run_of_version_1_is_drawn_and_not_repeated(quick):
    done = reproduce(quick)
    assert b"34,880" in done.stdout
    assert b"Runs to make" not in done.stderr
    before = contents(quick)
    assert reproduce(quick).returncode == 0
    assert contents(quick) == before


def test_a_changed_figure_is_replaced_only_when_asked(quick):
    reproduce(quick)
    drawn = contents(quick)
    (quick / f"{NAME}.md").write_text("my notes")
    assert_refused(reproduce(quick), "--redraw")
    assert (quick / f"{NAME}.md").read_text() == "my notes"
    assert reproduce(quick, "--redraw").returncode == 0
    assert contents(quick) == drawn


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda run: run["settings"].update(hog=5), "made with other settings"),
        (lambda run: run.update(format_version=2), "upgrade it"),
        (lambda run: run["records"][0]["values"].update(x="1"), "migration.json"),
    ],
)
def test_a_run_that_does_not_fit_is_refused_and_kept(quick, change, reason):
    edit_run(quick, change)
    before = contents(quick)
    assert_refused(reproduce(quick), reason)
    assert contents(quick) == before


def test_a_run_from_before_a_setting_existed_still_fits(quick):
    edit_run(quick, lambda run: run["settings"].pop("spread"))
    assert reproduce(quick).returncode == 0


def test_a_misspelt_name_gets_a_suggestion_before_anything_runs(tmp_path):
    assert_refused(tlbtrap("reproduce", NAME, "spectbl", "-o", tmp_path), "spectlb", status=2)
    assert not any(tmp_path.iterdir())


def test_one_run_is_made_alone_by_its_name(tmp_path):
    assert_refused(tlbtrap("reproduce", "--run=migraton", "-o", tmp_path), "migration", status=2)
    assert tlbtrap("reproduce", "--run=migration", "-o", tmp_path).returncode == 0
    assert list(contents(tmp_path)) == [tmp_path / "quick/runs/migration.json"]


def test_the_listed_commands_make_the_missing_runs_and_no_others(tmp_path):
    listing = "reproduce", "contiguitas/migration", "--list", "-o", "a b"
    (command,) = tlbtrap(*listing, cwd=tmp_path).stdout.decode().splitlines()
    assert not any(tmp_path.iterdir())
    subprocess.run(command, shell=True, check=True, cwd=tmp_path.parent)
    assert tlbtrap(*listing, cwd=tmp_path).stdout == b""
    assert list(contents(tmp_path)) == [tmp_path / "a b/quick/runs/migration.json"]


@pytest.fixture
def published(tmp_path):
    shutil.copytree(PROJECT / "docs/results/quick/runs", tmp_path / "quick/runs")
    return tmp_path


def test_experiments_without_verdicts_print_their_tables(published):
    printed = tlbtrap("reproduce", "fills", "pressure", "-o", published).stdout
    assert b"| median " in printed and b"| full trace " in printed


def test_a_set_prints_its_tables_and_ends_with_its_targets(published):
    done = tlbtrap("reproduce", "policies/scattered", "Policies/Faults", "-o", published)
    assert done.returncode == 0 and b"Runs to make" not in done.stderr
    *tables, targets = done.stdout.decode().split("\n\n")
    assert any("ca+reserve" in one for one in tables) and any("2 MiB" in one for one in tables)
    names = [row.split("|")[1].strip() for row in targets.splitlines()[2:]]
    assert names == ["scattered"] * 2 + ["fault-cost"] * 2


@pytest.mark.vm
def test_a_failed_run_is_tried_once_and_spares_the_other_figures(quick, monkeypatch):
    monkeypatch.setenv("TLBTRAP_LINUX", str(quick / "no-linux"))
    done = reproduce(quick, "asap-8", "asap-9")
    assert done.returncode == 1
    (failure,) = (line for line in done.stderr.splitlines() if b"FAILED" in line)
    assert b"native-4k" in failure and b"no-linux" in failure
    assert [path.stem for path in quick.glob("*.svg")] == [NAME]


@pytest.mark.vm
def test_traps_in_a_vm_become_the_records_of_each_replay(tmp_path):
    settings = definitions.Settings(
        "trapped",
        mib=64,
        memory_mib=512,
        workloads=["gups"],
        cases={"4K": {"thp": "never"}},
        policies=["default", "ca"],
        replays=[{"models": ["range:entries={entries}"], "each": {"entries": [2, 4]}}],
    )
    found = made(tmp_path, settings)
    hits = {
        (one.labels["policy"], one.labels["entries"]): one.values["range.hits"]
        / one.values["tlb.walks"]
        for one in found.records
    }
    # Stock Linux leaves 64 MiB in 16 blocks of 4 MiB at best, and CA paging in one run.
    assert hits["default", 2] < hits["default", 4] < 0.5 < hits["ca", 4]
    assert records.load(tmp_path / "quick/runs/small.json").records == found.records


@pytest.mark.vm
def test_a_sampled_run_has_the_warm_up_of_each_replay_and_keeps_its_deviations(tmp_path):
    settings = definitions.Settings(
        "trapped",
        memory_mib=512,
        workloads=["gups"],
        commands={"gups": "gups --size=64M --updates=1M"},
        cases={"4K": {"thp": "never"}},
        replays=[{"models": ["range:entries={entries}"], "each": {"entries": [2, 256]}}],
        sample=True,
    )
    found = made(tmp_path, settings)
    assert all(one.values["sample.bursts"] and one.deviations["tlb.walks"] for one in found.records)
    assert records.load(tmp_path / "quick-sampled/runs/small.json").records == found.records


def test_sampled_runs_have_a_folder_of_their_own(quick):
    assert reproduce(quick, "--sample").returncode == 0
    assert (quick.parent / "quick-sampled/runs/migration.json").exists()
    assert not (quick / f"{NAME}.md").exists()
