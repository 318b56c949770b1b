"""`tlbtrap contiguity`, and --fragment and --age in `tlbtrap run`."""

import csv
import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from tlbtrap import cli, host
from tlbtrap.commands import contiguity, run
from tlbtrap.contiguity import export, survey, tables
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.report import count_table
from tlbtrap.results import result
from tools.support import sample_result

DATA = Path(__file__).parent / "data"
GUPS = ["--", "gups", "--size=8M", "--updates=0", "--touch=scattered"]


@pytest.fixture
def tlbtrap(monkeypatch, tmp_path):
    """The command line, in this process and as on a stock kernel."""
    monkeypatch.setattr(host, "TRAP_INTERFACE", tmp_path / "absent")
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    return lambda *arguments: cli.main(list(map(str, arguments)))


@pytest.fixture
def boots(fresh_vm, monkeypatch):
    """The VM options that the verbs ask for. They get a small one in any case."""
    asked = []

    def open_machine(options, *_):
        asked.append(options)
        return nullcontext(GuestMachine(fresh_vm))

    for verb in (contiguity, run):
        monkeypatch.setattr(verb, "open_machine", open_machine)
    return asked


def test_an_os_option_takes_the_command_to_the_vm(tlbtrap, boots, tmp_path):
    options = ["--paging=ca", "--thp=never", "--fragment=10", "--age", "--interval=1000"]
    assert tlbtrap("contiguity", *options, "--format=json", "-o", tmp_path / "out", *GUPS) == 0
    assert boots[0]
    found = json.loads((tmp_path / "out").read_text())
    wanted = {"paging": "ca", "thp": "never", "fragment_percent": 10, "aged": True}
    assert found["configuration"].items() >= wanted.items()
    hog = found["provenance"]["fragmentation"]
    assert hog["held_pages"] == pytest.approx(hog["free_before_pages"] / 10, abs=1024)
    assert found["free"]["pages"] < hog["free_before_pages"] - hog["held_pages"]
    # Scattered touches under default paging would give under 10%.
    assert found["peak"]["ideal.coverage_32"] >= found["peak"]["coverage_32"] > 80


def test_without_one_it_runs_in_place_and_keeps_its_status(tlbtrap, boots, capfd):
    assert tlbtrap("contiguity", "--", "sh", "-c", "exit 3") == 3
    assert boots == [None]
    assert "ended with status 3" in capfd.readouterr().out


def test_run_records_the_hog(tlbtrap, boots, tmp_path):
    options = ["--fragment=5", "--fragment-seed=7", "-o", tmp_path]
    assert tlbtrap("run", *options, "--", "gups", "--size=1M", "--updates=0") == 0
    measured = result.load(tmp_path)
    wanted = {"fragment_percent": 5, "fragment_grain": "coarse", "fragment_seed": 7, "aged": False}
    assert vars(measured.configuration).items() >= wanted.items()
    assert measured.provenance["fragmentation"]["held_pages"] > 4096
    assert measured.counters["tlb.walks"] >= 256


def test_the_report_tells_states_of_memory_apart():
    def labels(*configurations):
        sources = [(Path("out"), sample_result(**one)) for one in configurations]
        return {column.heading[0]: column.cells for column in count_table.label_columns(sources)}

    hog = {"fragment_percent": 50, "fragment_grain": "coarse", "fragment_seed": 1}
    fine = hog | {"fragment_grain": "fine", "aged": True}
    assert labels({}, hog, fine)["memory"] == ["-", "50% hog", "aged, 50% fine hog"]
    assert labels(hog, hog | {"fragment_seed": 2})["memory"][1] == "50% hog, seed 2"
    assert "memory" not in labels({})


@pytest.fixture
def stored():
    return survey.parse((DATA / "output-v1.txt").read_text())


def test_version_1_of_each_format(stored):
    assert json.loads(export.to_json(stored)) == json.loads((DATA / "survey-v1.json").read_text())
    assert export.to_csv(stored) == (DATA / "survey-v1.csv").read_text()
    rows = list(csv.DictReader(export.to_csv(stored).splitlines()))
    assert [row["row"] for row in rows] == ["average", "peak", *["sample"] * stored.samples_taken]
    assert float(rows[0]["mappings_99"]) == stored.average["mappings_99"]


def test_the_table_has_the_ideal_beside_each_figure(stored):
    text = tables.render(stored)
    peak = next(line.split() for line in text.splitlines() if line.startswith("peak"))
    keys = ("mappings", "mappings_99", "ideal.mappings_99")
    assert peak[3:6] == [f"{stored.peak[key]:,}" for key in keys]
    assert "Modelled: each ideal" in text


def test_free_runs_as_a_table_and_as_csv(stored):
    system = survey.Survey(free_source=stored.free_source, free=stored.free)
    assert f"in {stored.free['runs']} runs" in " ".join(tables.render(system).split())
    (row,) = csv.DictReader(export.to_csv(system).splitlines())
    assert (row["source"], int(row["pages"])) == ("contiguity_map", stored.free["pages"])


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("contiguity", "give one of"),
        ("contiguity 1 --system", "give one of"),
        ("contiguity 1 --paging default", "apply to a command"),
        ("contiguity --system --age", "apply to a command"),
        ("contiguity --system --interval 1", "one look"),
        ("contiguity 1 --interval 0", "--interval takes"),
        ("contiguity 1 --bloat-pages -1", "--bloat-pages takes"),
        ("contiguity --duration 0 -- true", "above 0"),
        ("contiguity 1 -o .", "exists"),
        ("run -o out --fragment 91 -- true", "from 0 to 90"),
        ("run -o out --fragment-grain fine -- true", "needs --fragment"),
        ("run -o out --fragment-seed 1 -- true", "needs --fragment or --age"),
    ],
)
def test_bad_input_gets_one_line(tlbtrap, capfd, arguments, reason):
    assert tlbtrap(*arguments.split()) > 0
    output, message = capfd.readouterr()
    assert reason in message
    assert (output, message.count("\n")) == ("", 1)
