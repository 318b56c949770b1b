"""The arithmetic of coverage and of the best-fit ideal, on the host and under sanitizers."""

import random
import subprocess
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import pytest

from emulator.sanitized import COMPILE
from tlbtrap.build.files import PROJECT
from tools.contiguity.support import coverage


class Packing(NamedTuple):
    figures_before: list[float]
    figures: list[float]
    unplaced: int
    words_of_memory: int
    sizes: Counter


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    program, tools = tmp_path_factory.mktemp("packer") / "packer", PROJECT / "userspace-tools"
    sources = [Path(__file__).parent / "data/packer.c"]
    sources += [tools / "tools/tlbtrap-contiguity" / name for name in ("sizes.c", "ideal.c")]
    subprocess.run([*COMPILE, *sources, "-o", program], check=True)

    def run(stretches, runs):
        kinds = {"stretch": Counter(stretches), "run": Counter(runs)}
        text = "".join(f"{kind} {s} {n}\n" for kind in kinds for s, n in kinds[kind].items())
        output = subprocess.check_output([program], input=text, text=True)
        before, after, work, *sizes = ([*map(float, line.split())] for line in output.splitlines())
        packed = Counter()
        for size, count in sizes:
            packed[int(size)] += int(count)
        return Packing(before, after, *work, packed)

    return run


def best_fit(stretches, runs):
    runs, pieces = list(runs), []
    for rest in sorted(stretches, reverse=True):
        while rest and runs:
            run = min((run for run in runs if run >= rest), default=max(runs))
            runs.remove(run)
            pieces.append(min(run, rest))
            runs += [run - rest] if run > rest else []
            rest -= pieces[-1]
        pieces += [1] * rest
    return pieces


def figures(sizes):
    total = sum(sizes)
    covered = enumerate(accumulate(sorted(sizes, reverse=True)), 1)
    for_99 = next(count for count, pages in covered if 100 * pages >= 99 * total)
    return pytest.approx(
        [total, len(sizes), for_99, coverage(sizes, 32), coverage(sizes, 128)], abs=1e-5
    )


def test_a_case_worked_by_hand(pack):
    # 5000 fills 4096 and puts 904 in 1024; 2000 goes in 2048; 300 finds 120 and 48, and no more.
    packing = pack([2000, 5000, 300], [1024, 4096, 2048])
    assert packing.sizes == {4096: 1, 904: 1, 2000: 1, 120: 1, 48: 1, 1: 132}
    assert packing.unplaced == 132


def test_exactly_99_percent_is_enough(pack):
    assert pack([99, 1], []).figures_before[2] == 1
    assert pack([99, 1, 1], []).figures_before[2] == 2


def test_it_agrees_with_plain_best_fit(pack):
    for seed in range(20):
        rng = random.Random(seed)
        stretches, runs = (
            [rng.choice([1, 7, 1023, 1024, rng.randint(1, 3000)]) for _ in range(count)]
            for count in (rng.randint(1, 200), rng.randint(0, 300))
        )
        packing, expected = pack(stretches, runs), best_fit(stretches, runs)
        assert packing.sizes == Counter(expected), seed
        assert packing.figures_before == figures(stretches), seed
        assert packing.figures == figures(expected), seed


@pytest.mark.parametrize("size", [1, 512, 1024])
def test_16_gib_take_a_few_words_for_each_4_mib(pack, size):
    pages = 16 << 18
    packing = pack({size: pages // size}, [pages])
    assert packing.sizes == {size: pages // size}
    assert packing.words_of_memory <= 4 * pages // 1024
