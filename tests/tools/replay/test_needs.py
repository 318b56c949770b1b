"""A model runs on the traces that have what it needs, and is refused by name on the others."""

import re

import pytest

from tlbtrap.build.files import PROJECT

from .test_lackey import LOG
from .tools import DATA, EVERY_MODEL, recorded_run

VERSION_1 = DATA / "v1.trace"
NEED_DETAIL = {"walker", "asap", "clustered", "marked", "both"}
NEED_FRAMES = {"range", "range_sizes", "spot", "segment", "escape", "spectlb", "hybrid"}


def refused(tools, trace, *options):
    message = tools.refusal(trace, *options, status=2)
    return set(re.search(r"lacks: (.*); leave them out", message)[1].split(", "))


def asking_for(models):
    return [word for model in sorted(models) for word in ("--model", model)]


def test_version_1_refuses_the_models_that_need_page_tables(tools):
    assert refused(tools, VERSION_1, *EVERY_MODEL) == NEED_DETAIL


def test_version_1_runs_the_others(tools):
    models = NEED_FRAMES | {"distance"}
    counters = tools.replay(VERSION_1, *asking_for(models)).counters
    assert {key.partition(".")[0] for key, count in counters.items() if count} >= models
    assert counters["tlb.walks"] == recorded_run(1).counters["tlb.walks"]


def test_a_lackey_log_refuses_the_models_that_need_frames(tools):
    assert refused(tools, LOG, *EVERY_MODEL) == NEED_DETAIL | NEED_FRAMES


def test_a_lackey_log_runs_distance(tools):
    sweep = "".join(f" L {page << 12:08x},8\n" for page in range(0, 300, 3)).encode()
    replay = tools.replay(sweep, "--model", "distance")
    hits, misses = (replay.counters[f"distance.{key}"] for key in ("hits", "misses"))
    assert (hits + misses, replay.notes) == (100, "")
    assert hits > 90


def test_a_model_file_does_not_run_on_a_lackey_log_that_lacks_its_needs(tlbtrap, tmp_path):
    example = PROJECT / "docs/examples/l3.c"
    needy = example.read_text().replace('"l3",', '"needy", .needs = EMU_NEEDS_PHYSICAL,')
    (tmp_path / "needy.c").write_text(needy)
    (tmp_path / "log").write_bytes(LOG)
    files = ("--model-file", example, "--model-file", "needy.c")
    assert "lacks: needy;" in tlbtrap("replay", "log", *files, "-o", "out", status=2).err


RECORDED_WALKER = "walker:l1_fills=0,l2_fills=0,l3_fills=0,levels=real"


@pytest.mark.parametrize(
    "spec", [RECORDED_WALKER, "clustered", "spectlb:name=marked,marking=explicit"]
)
def test_a_model_is_given_its_needs_when_it_runs_alone(tools, spec):
    """The decoder works out only what some model asks for."""
    counters = tools.replay(DATA / "v2.trace", "--model", spec).counters
    recorded = recorded_run(2).counters
    shared = counters.keys() & recorded.keys()
    assert any(key.partition(".")[0] in NEED_DETAIL for key in shared)
    assert {key: counters[key] for key in shared} == {key: recorded[key] for key in shared}
