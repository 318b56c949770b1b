"""The definitions in benchmarks/experiments hang together. Otherwise only long runs show it."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.instruments import INSTRUMENTS, needs
from tlbtrap.experiments.reproduction import job
from tlbtrap.experiments.reproduction.folder import Folder

RUNS, EXPERIMENTS = definitions.runs(), definitions.experiments()


def test_every_run_is_drawn_and_has_an_instrument():
    assert {name for one in EXPERIMENTS.values() for name in one.runs} == set(RUNS)
    used = {settings.instrument for run in RUNS.values() for settings in run.sizes.values()}
    assert used == set(INSTRUMENTS)


@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_claims_are_of_cells_that_the_figure_has(experiment):
    panels = {panel.name: panel for panel in experiment.panels}
    assert len(panels) == len(experiment.panels)
    for claim in (*experiment.claims, *experiment.targets):
        for address in vars(claim).values():
            if isinstance(address, tuple):
                panel, _, series = address
                assert str(series) in panels[panel].series


def test_a_run_inherits_from_another_and_grows_with_the_size(tmp_path):
    (tmp_path / "runs.toml").write_text(
        """
        sizes = { quick = 1, full = 4 }
        runs.a = { instrument = "i", minutes = 1, mib = 10, memory_mib = 50, scale = 0.125 }
        runs.b = { like = "a", minutes = 2, hog = 25, full.memory_mib = 100 }
        """
    )
    quick, full = definitions.runs(tmp_path)["b"].sizes.values()
    assert quick == definitions.Settings("i", mib=10, memory_mib=50, scale=0.125, hog=25)
    assert full == definitions.Settings("i", mib=40, memory_mib=100, scale=0.5, hog=25)


def test_a_run_claims_the_memory_of_its_outermost_vm():
    def needs_of(name):
        return needs(RUNS[name].sizes["quick"])

    assert needs_of("aged") == (1, 4096 + 512)
    assert needs_of("ca-on-ca") == (1, 2048 + 6144 + 512)
    assert needs_of("sources") == (1, 8192 + 512)
    assert needs_of("linux-spot") == (1, 8192 + 512)
    assert needs_of("ideal") is needs_of("scattered") is None


def test_a_set_has_only_experiments_and_takes_none_of_their_names():
    sets = definitions.sets()
    assert {name for members in sets.values() for name in members} <= set(EXPERIMENTS)
    assert not sets.keys() & {*EXPERIMENTS, "all"}


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["models"], "models"),
        (["policies", "PARTS=hog faults"], "policies/hog policies/faults"),
        (["contiguitas", "PARTS=burst", "OUT=a b"], 'contiguitas/burst --output "a b"'),
    ],
)
def test_a_make_target_is_a_name_for_experiments(arguments, names):
    planned = subprocess.check_output(["make", "-n", *arguments], cwd=PROJECT, text=True)
    command = " ".join(planned.replace("\\\n", "").split())
    assert f"tlbtrap reproduce {names}" in command
    assert job.choose(names.partition(" --")[0].split())


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("ca", "title =", "#", "figures.ca-7: object missing required field 'title'"),
        ("ca", "axis =", "axsi =", "figures.ca-7: 'axis' is missing"),
        ("ca", "log = true", "lgo = true", "unknown key 'lgo'"),
        ("ca", '"lines"', '"pie"', "'kind'"),
        ("ca", "\nvalue =", "\n#", "a 'value' for each series"),
        ("ca", '"mean", "CA"]', '"CA"]', "'cell'"),
        ("ca", "each.count = [32, 128]", "each = 3", "figures.ca-7: "),
        ("ca", "[figures.ca-8]", "[figures.ca-8", "not TOML"),
        ("spectlb", "figures.spectlb", "figures.ca-7", "another file has a figure"),
        ("runs", "mib = 1536", 'mib = "1G"', "runs.aged: 'mib'"),
        ("runs", "hog = 25\n", "hogs = 25\n", "unknown key 'hogs'"),
        ("runs", 'like = "aged"', 'like = "agde"', "no run above it is named 'agde'"),
    ],
)
def test_a_mistake_in_a_definition_is_named_with_its_file(tmp_path, name, old, new, complaint):
    path = shutil.copytree(definitions.FOLDER, tmp_path / "own") / f"{name}.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(TlbtrapError, match=f"{name}.toml: .*{re.escape(complaint)}"):
        definitions.runs(path.parent), definitions.experiments(path.parent)


def test_an_unknown_run_or_instrument_is_refused_before_anything_runs(tmp_path):
    with pytest.raises(TlbtrapError, match="no run 'agde'"):
        job.plan([replace(EXPERIMENTS["ca-7"], runs=["agde"])], Folder(tmp_path))
    with pytest.raises(TlbtrapError, match="none of contiguity, "):
        Folder(tmp_path).group(definitions.Run("a", 1, {"quick": definitions.Settings("guess")}))
