"""The coalescing TLBs and the escape filter, on whole runs."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from parts import Rows
from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.recording import record, replay
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.workloads import suite
from tlbtrap.workloads.real_programs import PROGRAMS

SIZE = 128 << 20
WORK = {"pagerank": 30_000, "hashjoin": 120_000, "xslookup": 8000}
SEEDS = range(1, 31)


def _commands(guest: Runner) -> Iterator[tuple[str, Sequence[str]]]:
    for program in PROGRAMS:
        with guest.prepared(program) as command:
            yield program.name, command
    for name, work in WORK.items():
        yield name, suite.plan(name, SIZE, work=work).command


def _share(counts: Counter[str], key: str) -> float:
    return counts[key] / (counts["tlb.walks"] or 1)


def coalescing() -> Iterator[Rows]:
    policies, models = ("default", "ca"), ("clustered", "hybrid", "range_sizes")
    rows = [["walks left", "paging", "clustered", "hybrid", "at distance"]]
    rows[0] += ["range: 1", "32", "128"]
    with aged.boot() as guest:
        for name, command in _commands(guest):
            for paging in policies:
                counts = replay(record(guest, command, f"--paging={paging}"), models)
                best = min((2 << n for n in range(16)), key=lambda d: counts[f"hybrid.walks_{d}"])
                keys = "clustered.misses", "hybrid.walks"
                left = [f"{_share(counts, key):.1%}" for key in keys]
                sizes = [f"{_share(counts, f'range_sizes.misses_{n}'):.1%}" for n in (1, 32, 128)]
                rows.append([name, paging, *left, f"{best:,}", *sizes])
    yield rows


def false_positives() -> Iterator[Rows]:
    rows = [["bad pages", "in theory", "mean of 30 seeds", "least", "most"]]
    with aged.boot() as guest:
        trace = record(guest, suite.plan("gups", 1 << 30).command, "--paging=segment")
        for bad in (4, 8, 16):
            rates = []
            for seeds in (SEEDS[:15], SEEDS[15:]):
                models = [f"escape:name=e{seed},seed={seed},bad_pages={bad}" for seed in seeds]
                counts = replay(trace, models)
                for seed in seeds:
                    wrong, hits = counts[f"e{seed}.false_positives"], counts[f"e{seed}.hits"]
                    rates.append(wrong / (wrong + hits))
            figures = (1 - (63 / 64) ** bad) ** 4, statistics.mean(rates), min(rates), max(rates)
            rows.append([str(bad), *(f"{figure:.4%}" for figure in figures)])
    yield rows
