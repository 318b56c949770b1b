"""A stored file that has lost a key is refused, unless a release has written files without it."""

import json
from pathlib import Path

import pytest

from tlbtrap import timing
from tlbtrap.analysis.scan import file as scan
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import records
from tlbtrap.results import result
from tools.support import VERSION_1_DETAILS

TESTS = Path(__file__).parents[2]
RESULT_KEYS = ["configuration", "counters", "provenance"]
RESULT_KEYS += [f"configuration.{key}" for key in ["command", "tlb", "models", "engine", "threads"]]
RESULT_KEYS += [
    f"details.{key}" for key in ["processes", "intervals", "mappings", "pcs", "other_pcs"]
]
FILES = [
    (result, VERSION_1_DETAILS, RESULT_KEYS),
    (
        timing,
        TESTS / "package/timing/data/timing-v1.json",
        ["command", "sides.THP.runs", "sides.THP.warm_up.peak.huge"],
    ),
    (scan, TESTS / "package/analysis/scan/data/scan-v1.json", ["contiguitas", "samples"]),
    (
        records,
        TESTS / "package/experiments/reproduction/data/migration-v1.json",
        ["records", "settings"],
    ),
]


@pytest.mark.parametrize(
    ("module", "fixture", "key"),
    [
        pytest.param(module, fixture, key, id=f"{fixture.stem}-{key}")
        for module, fixture, keys in FILES
        for key in keys
    ],
)
def test_a_missing_key_is_named(module, fixture, key, tmp_path):
    table = document = json.loads(fixture.read_text())
    *outer, last = key.split(".")
    for step in outer:
        table = table[step]
    del table[last]
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    with pytest.raises(TlbtrapError, match=f"{last}' is missing|missing required field '{last}'"):
        module.load(tmp_path / "damaged.json")
