"""`tlbtrap report`: the table's numbers, width and legend."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from tlbtrap.results import result
from tlbtrap.terminal.units import format_share, format_size
from tools.support import VERSION_1, rows, sample_result, tlbtrap

COUNTERS = {
    "footprint.pages": 262_144,
    "footprint.mappings_99": 259_523,
    "tlb.walks": 10_000_000_000,
    "range.hits": 9_996_000_000,
    "spot.correct": 5_000_000_000,
    "segment.hits": 0,
    "segment.ideal_hits": 10_000_000_000,
}
CELLS = ["1.0", "GiB", "259,523", "10,000,000,000", "99.9%", "50.0%", "0.0%", "100.0%"]


def report(folder: Path, *results: result.Result, **environment: str) -> str:
    folders = [folder / f"run{number}" for number in range(len(results))]
    for one, destination in zip(results, folders, strict=True):
        result.save(one, destination)
    done = tlbtrap("report", *folders, env=os.environ | environment)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.mark.parametrize(
    ("part", "whole", "shown"),
    [
        (9996, 10_000, "99.9%"),
        (2**64 - 2, 2**64 - 1, "99.9%"),
        (7, 7, "100.0%"),
        (29, 100, "29.0%"),
        (1, 10_000, "<0.1%"),
        (0, 5, "0.0%"),
        (0, 0, "n/a"),
    ],
)
def test_shares_never_round_to_all_or_none(part: int, whole: int, shown: str) -> None:
    assert format_share(part, whole) == shown


def test_sizes() -> None:
    sizes = [format_size(pages) for pages in (0, 255, 384, 1 << 19)]
    assert sizes == ["0 KiB", "1020 KiB", "1.5 MiB", "2.0 GiB"]


def test_a_row_is_whole_on_any_terminal_and_fits_100_columns(tmp_path: Path) -> None:
    command = ["/usr/bin/liblinear-train", "data"]
    one = sample_result(COUNTERS, command=command, paging="default", thp="madvise")
    text = report(tmp_path, one, COLUMNS="20")
    assert rows(text) == [["liblinear-train", "default", "madvise", *CELLS]]
    assert max(map(len, text.splitlines())) <= 100


def test_the_legend_names_the_method_the_tlb_and_the_accelerator() -> None:
    done = tlbtrap("report", VERSION_1, "--format", "table")
    legend = " ".join(done.stdout.decode().split())
    for fact in ("Measured", "Modelled", "TLB broadwell", "accelerator tcg"):
        assert fact in legend


def test_zero_walks(tmp_path: Path) -> None:
    text = report(tmp_path, sample_result(dict.fromkeys(COUNTERS, 0)))
    assert rows(text)[0][-5:] == ["0", "n/a", "n/a", "n/a", "n/a"]


def test_each_model_instance_has_a_column(tmp_path: Path) -> None:
    small = sample_result(
        COUNTERS | {"small.correct": 2_500_000_000},
        command=["other"],
        models=["spot:name=small,entries=8", "future:name=future"],
    )
    text = report(tmp_path, sample_result(COUNTERS), small)
    assert text.split("\n")[1].split()[-5:] == ["range", "spot", "real", "ideal", "small"]
    assert [row[-5:] for row in rows(text)] == [[*CELLS[-4:], "-"], ["-", "-", "-", "-", "25.0%"]]
    assert "model 'future' is unknown" in " ".join(text.split())


def test_rows_that_look_alike_are_told_apart(tmp_path: Path) -> None:
    text = report(
        tmp_path,
        sample_result(models=["spot:entries=32"]),
        sample_result(models=["spot:entries=32"]),
        sample_result(models=["spot:entries=8"]),
        sample_result(models=["spot:entries=8"], tlb="broadwell:l2=64x4"),
    )
    labels = [row[3:5] for row in rows(text)]
    assert labels == [["1", "run0"], ["1", "run1"], ["2", "run2"], ["3", "run3"]]
    assert "Setup 3: TLB broadwell (l2=64x4); model spot (entries=8);" in text


def test_the_legend_names_the_engine_the_thread_mode_and_the_marker(tmp_path: Path) -> None:
    text = report(
        tmp_path,
        sample_result(engine="fast", threads="private", marker="absent", tlb="broadwell"),
        sample_result(engine="hardware", marker="reserved"),
    )
    legend = " ".join(text.split())
    assert "1: TLB broadwell; fast engine; threads have private TLBs; absent marker;" in legend
    assert "2: The real TLB; hardware engine; threads share a TLB; reserved marker;" in legend


def test_a_replay_with_walks_alone_claims_no_more(tmp_path: Path) -> None:
    bare = sample_result(command=[], models=["none"], paging=None, thp=None, replay_of="/xz.lackey")
    provenance = {"replay": {"notes": ["range needs physical addresses"]}}
    text = report(tmp_path, replace(bare, provenance=provenance, counters={"tlb.walks": 1234}))
    assert rows(text) == [["xz.lackey", "-", "-", "1,234"]]
    assert "replayed from a trace" in " ".join(text.split())
    assert "range needs physical addresses." in " ".join(text.split())
    assert not any(word in text for word in ("footprint", "share of", "unknown"))


@pytest.mark.parametrize(
    ("counter", "warning"),
    [
        ("threads.without_tlb", "threads (7) got no TLB"),
        ("threads.overlaps", "ran at once (7 times)"),
        ("engine.stalls", "translations (7) would not stay"),
        ("trace.lost_events", "lost events (7)"),
        ("traps.untrappable", "kernel's accesses (7)"),
        ("traps.unwatched", "pages (7) could not be loaded"),
        ("engine.spared_evictions", "evictions (7) were put off"),
        ("process.unlisted", "processes (7) are in the totals"),
        ("process.untrapped_execs", "exec (7)"),
        ("footprint.failed_measurements", "failed measurements: 7"),
        ("mine.untracked_regions", "model 'mine' had no room for some regions (7)"),
    ],
)
def test_each_gap_has_a_warning(counter: str, warning: str) -> None:
    (gap,) = sample_result({counter: 7}).gaps()
    assert warning in gap
    assert sample_result({counter: 0}).gaps() == []


def test_counting_that_never_started_is_a_gap() -> None:
    assert sample_result(stopped=True).gaps() == []
    assert "nothing was counted" in sample_result({"traps": 0}, stopped=True).gaps()[0]


def test_failed_and_incomplete_runs_are_flagged(tmp_path: Path) -> None:
    failed = sample_result({"process.untrapped_children": 2}, exit_status=3)
    text = report(tmp_path, failed, sample_result(interrupted=True))
    legend = " ".join(text.split())
    assert "exited with status 3" in legend
    assert "child processes (2)" in legend
    assert "run1: the run was interrupted" in legend and legend.count("interrupted") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_text_from_a_result_stays_text(tmp_path: Path, encoding: str) -> None:
    odd = "[bold]:smile:\x1b[2J\n\udcff"
    one = sample_result(command=[odd + "é"], engine=odd)
    text = report(tmp_path, one, PYTHONIOENCODING=encoding)
    assert text.count(r"[bold]:smile:\x1b[2J\n\xff") == 2
    assert "\x1b" not in text


def test_a_result_can_come_through_a_pipe():
    done = tlbtrap("report", "/dev/stdin", input=VERSION_1.read_bytes())
    assert (done.returncode, done.stderr) == (0, b"")
    assert rows(done.stdout.decode()) == rows(tlbtrap("report", VERSION_1).stdout.decode())
