"""result.json: old files stay readable, bad ones are named, and none is overwritten."""

import errno
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlbtrap.details import Details
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.specs import declarations
from tlbtrap.results import details_json, result
from tlbtrap.results.schemes import IDEAL_BY_WALL_TIME
from tools.support import (
    VERSION_1,
    VERSION_1_DETAILS,
    VERSION_1_PLACEMENT,
    assert_adds_up,
    assert_refused,
    sample_result,
    tlbtrap,
)

DOCUMENT = json.loads(VERSION_1.read_bytes())


def changed(**fields: object) -> bytes:
    return json.dumps(DOCUMENT | fields).encode()


def test_version_1_is_read_and_written_without_loss() -> None:
    loaded = result.load(VERSION_1)
    assert loaded.configuration.command[0] == "gups"
    assert loaded.counters == DOCUMENT["counters"]
    written = json.loads(loaded.to_json())
    added = written["configuration"].keys() - DOCUMENT["configuration"].keys()
    assert {written["configuration"].pop(key) for key in added} == {None}
    assert written == DOCUMENT


@pytest.mark.parametrize("fixture", [VERSION_1_DETAILS, VERSION_1_PLACEMENT], ids=lambda p: p.stem)
def test_version_1_with_details_is_read_and_written_without_loss(fixture: Path) -> None:
    loaded = result.load(fixture)
    assert_adds_up(loaded)
    written, stored = json.loads(loaded.to_json()), json.loads(fixture.read_bytes())
    assert written.pop("configuration").items() >= stored.pop("configuration").items()
    for scheme in stored.get("schemes", ()):
        scheme.setdefault("basis", "tlb.walks")
    assert written == stored


def test_old_results_get_the_costs_that_their_models_declare() -> None:
    old = result.load(VERSION_1)
    models = [*old.configuration.models, "spot:name=twice"]
    *same, ideal = declarations(old.configuration.tlb, models)[0]
    assert (*same, replace(ideal, meaning=IDEAL_BY_WALL_TIME)) == old.schemes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_an_editor_is_read(tmp_path: Path, encoding: str) -> None:
    (tmp_path / "result.json").write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    assert result.load(tmp_path) == result.load(VERSION_1)


def test_fields_added_later_are_passed_over(tmp_path: Path) -> None:
    configuration = DOCUMENT["configuration"] | {"nested": True}
    (tmp_path / "result.json").write_bytes(changed(configuration=configuration, intervals=[]))
    assert result.load(tmp_path) == result.load(VERSION_1)


@given(st.lists(st.binary(), min_size=1))
def test_any_bytes_in_arguments_survive(arguments: list[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result.save(sample_result(command=[os.fsdecode(a) for a in arguments]), Path(folder))
        command = result.load(Path(folder)).configuration.command
    assert [os.fsencode(argument) for argument in command] == arguments


NO_DETAILS = json.loads(details_json.dumps(Details()))
BAD_FILES = {
    "newer": (changed(format_version=2), "format version 2 is newer"),
    "foreign": (b'{"format_version": 1, "counters": {}}', "not a tlbtrap result"),
    "list": (b"[]", "not a tlbtrap result"),
    "empty": (b"", "truncated, or not JSON"),
    "truncated": (VERSION_1.read_bytes()[:500], "truncated, or not JSON"),
    "binary": (b"\x7fELF\xff\xfe", "truncated, or not JSON"),
    "deep": (b"[" * 100_000, "truncated, or not JSON"),
    "oversized": (changed() + b" " * result.MAX_BYTES, "the limit is 16 MiB"),
    "text counter": (
        changed(counters={"traps": "1"}),
        "'counters.traps': expected 'int', got 'str'",
    ),
    "negative counter": (changed(counters={"a\nb": -1}), r"'counters.a\nb': expected 'int' >= 0"),
    "huge counter": (
        changed(counters={"traps": 2**64}),
        "'counters.traps': expected 'int', got 'NumberOver64Bits'",
    ),
    "bad cost": (
        changed(schemes=[{"model": "m", "variant": "", "meaning": "", "outcomes": {"a": "f()"}}]),
        "the cost 'f()' is not arithmetic",
    ),
    "no configuration": (changed(configuration={}), "'configuration.command' is missing"),
    "bad row": (
        changed(details=NO_DETAILS | {"processes": [{"pid": -1}]}),
        "'details.processes[0].pid': expected 'int' >= 0",
    ),
    "bad table": (
        changed(details=NO_DETAILS | {"processes": [1]}),
        "'details.processes[0]': expected 'object'",
    ),
    "bad placement": (
        VERSION_1_PLACEMENT.read_bytes().replace(b'"pages": [[', b'"pages": [[1, '),
        "'details.placement.pages[0]': expected 'array' of length <= 3",
    ),
    "wrong type": (changed(provenance=[]), "'provenance': expected 'object', got 'array'"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_gets_one_line(tmp_path: Path, kind: str) -> None:
    content, reason = BAD_FILES[kind]
    (tmp_path / "result.json").write_bytes(content)
    done = tlbtrap("report", VERSION_1, tmp_path)
    assert_refused(done, reason)
    assert os.fsencode(tmp_path / "result.json") in done.stderr


def test_a_folder_without_a_result_gets_one_line(tmp_path: Path) -> None:
    assert_refused(tlbtrap("report", tmp_path), "result.json: No such file")


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_late_rival_is_kept_and_so_are_the_counts(
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    capsys: pytest.CaptureFixture[str],
    hard_links: bool,
) -> None:
    def refuse_link(*_: object) -> None:
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse_link)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    first, second = sample_result({"traps": 1}), sample_result({"traps": 2})
    folder = tmp_path / "new" / "out"

    result.save(first, folder)
    with pytest.raises(TlbtrapError, match="File exists") as failure:
        result.save(second, folder)

    assert os.listdir(folder) == ["result.json"]
    assert result.load(folder) == first
    assert result.load(Path(str(failure.value).split()[-1])) == second
    assert json.loads(capsys.readouterr().err)["counters"]["traps"] == 2
