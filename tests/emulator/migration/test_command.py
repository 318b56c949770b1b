"""tlbtrap-migration's figures against arithmetic, and its refusals."""

import subprocess

import pytest

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments import migration


@pytest.fixture
def run(sanitized_migration_dir):
    program = sanitized_migration_dir / "tlbtrap-migration"
    return lambda *options: subprocess.run([program, *options], capture_output=True, text=True)


def figures(done):
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("format_version 1\n")
    return {key: int(value) for key, value in map(str.split, done.stdout.splitlines())}


def test_one_victim_and_one_slice(run):
    shootdown = 250 + 500 + 1000 + 250 + 40
    line = 1 + 14 + 40
    assert figures(run("--cores=1", "--slices=1")) == {
        "format_version": 1,
        "cores": 1,
        "slices": 1,
        "software.unavailable_cycles": shootdown + 1300 + 40,
        "software.copy_cycles": 1300,
        "software.total_cycles": 40 + shootdown + 1300 + 40,
        "noncacheable.unavailable_cycles": 250,
        "noncacheable.line_held_cycles": line,
        "noncacheable.copy_cycles": 64 * line,
        # Core 1 writes the PTE at 25,000. Core 0 invalidates and clears at 50,000.
        "noncacheable.total_cycles": 50_000 + 250 + 40,
        "cacheable.unavailable_cycles": 250,
        "cacheable.line_held_cycles": line,
        "cacheable.copy_cycles": 64 * line,
        # Core 1 invalidates and starts the copy at 25,000. Core 0 clears at 50,000.
        "cacheable.total_cycles": 50_000 + 40,
    }


@pytest.mark.parametrize("cores", [2, 64])
def test_only_softwares_unavailable_cycles_grow_with_the_cores(run, cores):
    costs = "--ipi-cycles=7", "--invlpg-cycles=100", "--interrupt-cycles=3", "--copy-cycles=900"
    found = figures(run(f"--cores={cores}", "--llc-cycles=20", *costs))
    assert found["software.unavailable_cycles"] == 100 + cores * 7 + 3 + 100 + 20 + 900 + 20
    assert found["noncacheable.unavailable_cycles"] == found["cacheable.unavailable_cycles"] == 100


def test_a_slow_copy_outlasts_entries_to_the_kernel(run):
    costs = "--table-cycles=2", "--snoop-cycles=8", "--hop-cycles=5", "--kernel-period-cycles=1000"
    found = figures(run("--variant=noncacheable", "--cores=1", "--slices=2", *costs))
    assert found["noncacheable.copy_cycles"] == 64 * (2 + 8 + 40 + 2 * 5) + 5
    # The copy ends at 3,885, and the next two entries are at 4,000 and 4,500.
    assert found["noncacheable.total_cycles"] == 4500 + 250 + 40
    assert {key.split(".")[0] for key in found if "." in key} == {"noncacheable"}


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--cores=0", "from 1 to 64"),
        ("--cores=65", "from 1 to 64"),
        ("--slices=2x", "--slices takes"),
        ("--ipi-cycles=", "--ipi-cycles takes"),
        ("--ipi-cycles=-0", "--ipi-cycles takes"),
        ("--hop-cycles=4294967297", "to 1000000"),
        ("--kernel-period-cycles=0", "from 1 to"),
        ("--variant=both", "noncacheable, cacheable"),
        ("--cores", "requires an argument"),
        ("--fast", "unrecognized"),
        ("8", "see --help"),
    ],
)
def test_a_bad_option_gets_one_line(run, option, complaint):
    done = run(option)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_the_experiments_records(sanitized_migration_dir, monkeypatch):
    monkeypatch.setattr(migration, "tools_folder", lambda: sanitized_migration_dir)
    migration.by_cores(Settings("migration"), found := Findings())
    methods = "software", "noncacheable", "cacheable"
    assert {
        one.labels["cores"]: [one.values[f"{method}.unavailable_cycles"] for method in methods]
        for one in found.records
    } == {cores: [2880 + 500 * cores, 250, 250] for cores in (1, 2, 4, 8, 16, 32, 64)}
