"""The report's rows, metrics and curves for models that declare more than hits and misses."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from package.report.samples import counted
from tlbtrap.measure.request import Request
from tlbtrap.measure.specs import declarations
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tools.support import VERSION_1_MODELS, sample_result

WALKER = {"walker.walks": 1000, "walker.cycles": 50_000}
ASAP = {"asap.walks": 1000, "asap.cycles": 30_000, "asap.baseline_cycles": 40_000}


def saved(name, models, counters, **configuration):
    """A thousand walks, out of 4,000 L1 misses."""
    trap = Request.resolve(RunOptions(models=list(models)))
    counts = {"tlb.walks": 1000, "tlb.l1_misses": 4000} | counters
    one = sample_result(counts, command=["app"], models=trap.models, **configuration)
    schemes, metrics = declarations(trap.tlb, trap.models)
    result.save(replace(one, schemes=schemes, metrics=metrics), Path(name))
    return name


def by_scheme(document, column):
    return {row["scheme"]: row[column] for row in document["rows"]}


def test_each_result_is_priced_by_its_own_walker(report):
    fast = saved("fast", ["walker", "asap"], WALKER | ASAP)
    slow = saved("slow", ["asap"], ASAP | {"asap.baseline_cycles": 120_000})
    rows = report.json(fast, slow, "--ideal-cycles", 10**6)["rows"]
    assert {(row["result"], row["scheme"]): row["overhead"] for row in rows} == pytest.approx(
        {
            ("fast", "plain paging"): 0.05,
            ("fast", "walker"): 0.05,
            ("fast", "asap"): 0.05 * 3 / 4,
            ("slow", "plain paging"): 0.12,
            ("slow", "asap"): 0.03,
        }
    )
    assert {row["cost_source"] for row in rows} == {"modelled"}


def test_a_measured_cost_wins_and_asap_scales_it(report):
    perf = counted("4k.txt", 1_200_000, 200_000, 1000)
    document = report.json(saved("run", ["walker", "asap"], WALKER | ASAP), "--perf", perf)
    expected = {"plain paging": 0.2, "walker": 0.05, "asap": 0.15}
    assert by_scheme(document, "overhead") == pytest.approx(expected)


def test_the_walker_prices_the_walks_of_a_cpu_that_cannot(report):
    perf = counted("4k.txt", 1_100_000, walks=2000)
    document = report.json(saved("run", ["walker"], WALKER), "--perf", perf)
    assert by_scheme(document, "overhead")["plain paging"] == pytest.approx(0.1)


@pytest.mark.parametrize(("walks", "shown"), [(250, " 75.0%"), (1100, " -10.0%")])
def test_a_new_l2_saves_a_share_of_the_walks_and_not_of_the_l1_misses(report, walks, shown):
    name = saved("run", ["hybrid"], {"hybrid.hits": 4000 - walks, "hybrid.walks": walks})
    assert shown in report(name)
    document = report.json(name, "--walk-cycles", 10)
    assert by_scheme(document, "walk_cycles")["hybrid"] == 10 * walks
    assert by_scheme(document, "share_saved")["hybrid"] == pytest.approx(1 - walks / 1000)


def test_metrics_and_levels(report):
    served = {"asap.pl1_l2": 250, "asap.pl1_memory": 750, "asap.prefetches": 0, "asap.correct": 0}
    name = saved("run", ["asap"], ASAP | served, ordered_tables=True)
    text = report(name)
    assert re.search(r"cut in the cycles of walks +25.0%", text)
    assert re.search(r"prefetches that were of the real entry +-", text)
    assert re.search(r"asap +PL1 +0.0% +0.0% +25.0% +0.0% +75.0%", text) and " ordered " in text
    values = {row["meaning"]: row["value"] for row in report.json(name)["metrics"]}
    assert values["mean cycles of a walk with it"] == 30


def test_curves_name_the_best_size_and_have_charts(report):
    sizes = {f"range_sizes.misses_{n}": max(1000 - 10 * n, 100) for n in range(1, 129)}
    distances = {f"hybrid.walks_{2 << d}": 100 + 50 * abs(d - 5) for d in range(16)}
    name = saved("run", ["range_sizes", "hybrid", "hybrid:name=one,distance=8"], sizes | distances)
    best = re.findall(r"(\w+) +\D+ +(\d+) +10.0% +best", report(name, "--figures", "figures"))
    assert best == [("range_sizes", "90"), ("hybrid", "64")]
    assert {"by-entries.svg", "by-anchor-distance.pdf"} <= {
        p.name for p in Path("figures").iterdir()
    }


def test_a_stored_result_of_every_model_opens_whole(report):
    path = VERSION_1_MODELS
    stored = result.load(path)
    expected = json.loads(path.read_text())
    # The file is older than these keys.
    for key in (
        "dimensions",
        "sample",
        "start_at",
        "start_on_output",
        "start_after_s",
        "stop_after",
        "mthp",
    ):
        expected["configuration"].setdefault(key, None)
    assert json.loads(stored.to_json()) == expected
    kinds = {spec.partition(":")[0] for spec in stored.configuration.models}
    cycles = by_scheme(report.json(path), "walk_cycles")
    assert {scheme.split()[0] for scheme, value in cycles.items() if value} >= kinds
    assert "Where each level was served from" in report(path, "--format", "html")


def test_a_stored_metric_is_never_run(report):
    path = Path(saved("run", ["walker"], WALKER), result.FILE_NAME)
    document = json.loads(path.read_text())
    document["metrics"][0]["formula"] = "__import__('os').getpid()"
    path.write_text(json.dumps(document))
    assert "not arithmetic" in report.refusal("run")
