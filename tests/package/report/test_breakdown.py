"""`tlbtrap report --by`: the rows, their order, and the row for the rest."""

from dataclasses import replace

import pytest

from tlbtrap import cli
from tlbtrap.details import Details, Interval, Mapping, Pc, Process
from tlbtrap.results import result
from tools.support import VERSION_1, VERSION_1_DETAILS, assert_refused, rows, sample_result, tlbtrap


def counters(walks, hits):
    return {"tlb.walks": walks, "range.hits": hits}


TABLES = Details(
    processes=[
        Process(10, 0, "sh", counters(100, 0)),
        Process(11, 10, "worker", counters(600, 300)),
        Process(12, 10, "helper", counters(250, 250)),
    ],
    other_processes=counters(50, 30),
    intervals=[
        Interval(0, 500_000_000, counters(300, 310)),
        Interval(500_000_000, 10**9, counters(0, -10)),
        Interval(10**9, 1_250_000_000, counters(700, 280)),
    ],
    mappings=[Mapping(10, 90, 0x1000, 0x3000, "/lib/a"), Mapping(11, 900, 2**21, 2**22, "[heap]")],
    other_mappings=10,
    pcs=[
        Pc(10, 400, 0x7F10, 0, "[anon]"),
        Pc(11, 300, 0x401020, 0x1020, "/none/prog", "f(int)", 0x20),
        Pc(12, 200, 0x401020, 0x1020, "/none/prog", "f(int)", 0x20),
        Pc(12, 99, 0x401900, 0x1900, "/none/prog"),
    ],
    other_pcs=1,
)


@pytest.fixture
def report(tmp_path, capsys, monkeypatch):
    def run(*options, tables=TABLES):
        sample = sample_result(models=["range"])
        result.save(replace(sample, counters=counters(1000, 580), details=tables), tmp_path)
        monkeypatch.setattr(cli, "exit_status", lambda job: job())  # it installs signal handlers
        assert cli.main(["report", str(tmp_path), *options]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "process --top 2",
            [
                "11 10 worker 600 60.0% 50.0%",
                "12 10 helper 250 25.0% 100.0%",
                "(others) 150 15.0% 20.0%",
            ],
        ),
        (
            "interval",
            ["0.000 0.500 300 30.0% -", "0.500 1.000 0 0.0% -", "1.000 1.250 700 70.0% 40.0%"],
        ),
        ("interval --top 1", ["1.000 1.250 700 70.0% 40.0%", "(others) 300 30.0% 100.0%"]),
        (
            "mapping",
            [
                "900 90.0% 11 200000-400000 2.0 MiB [heap]",
                "90 9.0% 10 1000-3000 8 KiB /lib/a",
                "10 1.0% (others)",
            ],
        ),
        (
            "pc",
            [
                "500 50.0% (2) 401020 prog+0x1020 f(int)+0x20",
                "400 40.0% 10 7f10 [anon] -",
                "99 9.9% 12 401900 prog+0x1900 -",
                "1 0.1% (others)",
            ],
        ),
        ("pc --top 1", ["500 50.0% (2) 401020 prog+0x1020 f(int)+0x20", "500 50.0% (others)"]),
    ],
)
def test_rows(report, options, expected):
    assert [" ".join(row) for row in rows(report("--by", *options.split()))] == expected


def test_a_stored_run_has_its_symbols_and_the_walks_that_are_counted_apart():
    text = tlbtrap("report", VERSION_1_DETAILS, "--by", "pc").stdout.decode()
    assert rows(text)[0] == ["64,089", "93.7%", "61", "401a2a", "gups+0x1a2a", "main+0x53a"]
    assert "159 for instruction fetches and 14 for the kernel's" in " ".join(text.split())


@pytest.mark.parametrize(("kind", "times"), [("process", 1), ("mapping", 1), ("pc", 2)])
def test_names_stay_text(report, kind, times):
    odd = "[bold]:smile:\x1b[2J\n\udcff"
    tables = Details(
        processes=[Process(1, 0, odd, {})],
        mappings=[Mapping(1, 1, 0, 0, odd)],
        pcs=[Pc(1, 1, 0, 0, odd, odd, 0)],
    )
    assert report("--by", kind, tables=tables).count(r"[bold]:smile:\x1b[2J\n\xff") == times


@pytest.mark.parametrize(
    ("options", "reason", "status"),
    [
        ("--by interval", "has no intervals: measure with --interval", 1),
        ("--by pc", "has no counts by pc", 1),
        ("--top 3", "needs --by", 2),
        ("--by pc --top 0", "--top takes a number from 1", 2),
    ],
)
def test_refusals(options, reason, status):
    assert_refused(tlbtrap("report", VERSION_1, *options.split()), reason, status)
