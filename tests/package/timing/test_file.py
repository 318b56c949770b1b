"""timing.json."""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from package.timing.support import sample_timing
from tlbtrap import timing
from tlbtrap.errors import TlbtrapError
from tlbtrap.timing import file

VERSION_1 = Path(__file__).parent / "data" / "timing-v1.json"


def test_version_1_stays_readable():
    stored = timing.load(VERSION_1)
    assert stored.command == ["chase", "--size", "256M", "--steps", "8M", "--huge-percent", "100"]
    assert (stored.cpu, stored.mhz) == ("Intel(R) Xeon(R) Processor", 2300)
    assert stored.walks == {"4K": 8_261_449, "THP": 156}
    assert timing.walk_cost(stored) == pytest.approx((26.47, 18.83, 34.11), abs=0.01)


def test_what_is_saved_is_loaded(tmp_path):
    saved = replace(sample_timing(), command=["caf\udce9", "é"], provenance={"time": "noon"})
    file.save(saved, tmp_path / "new")
    assert timing.load(tmp_path / "new") == saved


@pytest.mark.parametrize("margin", [0, 41_000, None])
def test_each_kind_of_margin_is_loaded(tmp_path, margin):
    exact = sample_timing()
    trapped = {label: replace(one, margin=margin) for label, one in exact.trapped.items()}
    file.save(replace(exact, trapped=trapped), tmp_path)
    assert timing.load(tmp_path).trapped == trapped


def test_a_timing_that_cannot_be_saved_is_printed(tmp_path, capsys):
    (tmp_path / "timing.json").write_text("another's")
    with pytest.raises(TlbtrapError, match=r"timing\.json: File exists; the timing is printed"):
        file.save(sample_timing(), tmp_path)
    assert (tmp_path / "timing.json").read_text() == "another's"
    (tmp_path / "printed").write_text(capsys.readouterr().err)
    assert timing.load(tmp_path / "printed") == sample_timing()


def changed(keys, value):
    document = json.loads(VERSION_1.read_text())
    reduce(getitem, keys[:-1], document)[keys[-1]] = value
    return json.dumps(document)


def test_later_keys_are_passed_over(tmp_path):
    (tmp_path / "timing.json").write_text(changed(["sides", "4K", "runs", 0, "joules"], 3))
    assert timing.load(tmp_path) == timing.load(VERSION_1)


@pytest.mark.parametrize(
    ("keys", "value", "reason"),
    [
        (["format"], "tlbtrap-result", "not a tlbtrap timing"),
        (["format_version"], 2, "version 2 is newer"),
        (["format_version"], 0, "no format version 0"),
        (["mhz"], 0, "'mhz': expected 'float' >= 1"),
        (["sides"], {}, "'4K' is missing"),
        (["sides", "THP", "runs"], [], "as many 'runs' each"),
        (["sides", "THP", "runs", 0, "user_s"], float("nan"), "user_s': expected 'float' >= 0"),
        (["sides", "THP", "runs", 0, "user_s"], 10**400, "user_s': .* got 'NumberOver64Bits'"),
        (["sides", "THP", "runs", 0, "wall_s"], "1", "wall_s': expected 'float', got 'str'"),
        (
            ["sides", "THP", "trapped", "walks"],
            -1,
            "'sides.THP.trapped.walks': expected 'int' >= 0",
        ),
        (["sides", "THP", "warm_up", "huge_share"], 1.5, "huge_share': expected 'float' <= 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_value(tmp_path, keys, value, reason):
    (tmp_path / "timing.json").write_text(changed(keys, value))
    with pytest.raises(TlbtrapError, match=f"timing.json: .*{reason}"):
        timing.load(tmp_path)


@pytest.mark.parametrize(("start", "times"), [("", 0), ('{"format": ', 1), ("[", 100_000)])
def test_not_json(tmp_path, start, times):
    (tmp_path / "timing.json").write_text(start * times)
    with pytest.raises(TlbtrapError, match=r"timing\.json: truncated, or not JSON"):
        timing.load(tmp_path)


def test_a_missing_or_endless_file(tmp_path):
    with pytest.raises(TlbtrapError, match=r"cannot read .*timing\.json: No such file"):
        timing.load(tmp_path)
    with pytest.raises(TlbtrapError, match="the limit is 16 MiB"):
        timing.load(Path("/dev/zero"))
