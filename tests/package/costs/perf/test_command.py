"""`tlbtrap counters FILE`, and the arguments that are refused."""

import json
import subprocess
import sys

import pytest

from .support import DATA


def test_the_table(counters):
    done = counters(DATA / "human.txt")
    rows = [" ".join(line.split()) for line in done.out.splitlines()]
    assert (done.status, done.err) == (0, "")
    assert {
        "task-clock 2,417.58 msec counted 100.00%",
        "cycles:u 8,000,000,000 counted 80.00%",
        "branches:u - not counted -",
        "share of cycles in walks (measured): 25.00%",
        "cycles a walk (measured): 50.0",
        "misses per thousand instructions (measured): 10.000",
    } <= set(rows)


def test_json_from_standard_input_with_no_heavy_import():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tlbtrap", "counters", "-", "--format", "json"],
        input=(DATA / "repeated.json").read_text(),
        capture_output=True,
        text=True,
        check=True,
    )
    document = json.loads(done.stdout)
    assert (document["format"], document["format_version"]) == ("tlbtrap-counters", 1)
    events = {"task-clock": 812.25, "cycles": 2_400_000_000, "dTLB-store-misses": None}
    assert document["events"] == events
    assert not {"pandas", "numpy", "rich"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("count", "cause"),
    [("0", "is zero"), ("<not counted>", "NMI watchdog"), ("<not supported>", "no PMU")],
)
def test_a_failed_measurement_is_shown_with_its_cause(counters, tmp_path, count, cause):
    (path := tmp_path / "perf.csv").write_text(f"{count},,cycles,9,66.00,,\n")
    done = counters(path)
    assert done.status == 0
    assert cause in done.err and "measured" not in done.out


def test_an_alias_and_a_tiny_share(counters, tmp_path):
    (path := tmp_path / "perf.txt").write_text("9,000,000 cycles\n2 dcycles\n")
    assert "tlbtrap time -o DIR" in counters(path).err
    assert "walks (measured): <0.01%" in counters("--event", "walk-cycles=dcycles", path).out


def test_a_files_text_stays_text(counters, tmp_path):
    text = "# tlbtrap command: a%1B]0;[red]b\n5,,cycles,9,100.00,,\n"
    (path := tmp_path / "perf.csv").write_text(text)
    assert "command: a\\x1b]0;[red]b" in counters(path).out


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        ("", 2, "give one FILE"),
        ("-- ls -l", 2, "-o FILE -- CMD"),
        ("absent", 1, "cannot read absent: No such file"),
        (".", 1, "Is a directory"),
        ("taken --pages 4k", 2, "--pages needs -o"),
        ("taken --event time=x", 2, "ROLE is one of"),
        ("taken --event walks=a+", 2, "give ROLE=NAME"),
        ("taken --event walks=a+A", 2, "count twice"),
        ("taken --event walks=a --event walks=b", 2, "given twice"),
        ("-o new", 2, "no command"),
        ("-o - -- true", 2, "give -o a file"),
        ("-o new --format json -- true", 2, "does not go with -o"),
        ("-o new --guest-pages 4K -- true", 2, "needs --guest"),
        ("-o new --guest --host-pages 4K -- true", 2, "does not go with --guest"),
        ("-o new --host-pages 4K -- true", 2, "give --pages too"),
        ("-o taken -- touch new", 1, "taken exists"),
        ("-o new -- no-such-program", 127, "command not found"),
    ],
)
def test_refusals(counters, tmp_path, monkeypatch, arguments, status, reason):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    done = counters(*arguments.split())
    assert (done.status, done.out) == (status, "")
    assert reason in done.err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("name", "measured"),
    [
        ("c2-arm-metric-group.txt", {"mpki": 2}),
        ("f1-mail-quoted.txt", {"walk_share": 0.2, "cycles_per_walk": 40}),
        ("g1-both-cycles-load-walks.txt", {"walk_share": 0.2, "cycles_per_walk": 40, "mpki": 10}),
        ("k1-cgroup-digit.csv", {"walk_share": 0.2}),
    ],
)
def test_files_as_users_have_them(counters, name, measured):
    done = counters(DATA / "cases" / name, "--format", "json")
    assert json.loads(done.out)["measured"] == pytest.approx(measured)


def test_a_figure_of_loads_alone_says_so(counters, tmp_path):
    lines = (DATA / "cases/g1-both-cycles-load-walks.txt").read_text().splitlines(keepends=True)
    (path := tmp_path / "perf.txt").write_text("".join(x for x in lines if "dTLB" not in x))
    assert {
        "share of cycles in walks (measured): 20.00%",
        "cycles a walk (measured, loads only): 40.0",
        "misses per thousand instructions (measured, loads only): 1.000",
    } <= set(counters(path).out.splitlines())
