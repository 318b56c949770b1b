"""The histogram's quantiles, against those of the sorted values."""

import random
import subprocess

import pytest


@pytest.fixture(scope="module")
def quantiles(compile_program):
    program = compile_program("quantiles", "-fsanitize=undefined", "-fno-sanitize-recover")

    def run(times):
        printed = subprocess.check_output([program], input=" ".join(map(str, times)), text=True)
        count, total, longest, *per_mille = map(int, printed.split())
        assert (count, total, longest) == (len(times), sum(times), max(times, default=0))
        return per_mille

    return run


def test_quantiles_are_within_the_stated_error(quantiles):
    generator = random.Random(1)
    times = [int(2 ** generator.uniform(0, 39.9)) for _ in range(1777)]
    ordered = sorted(times)
    exact = [ordered[-(-len(times) * per_mille // 1000) - 1] for per_mille in range(1, 1001)]
    assert quantiles(times) == pytest.approx(exact, rel=0.008)


@pytest.mark.parametrize("times", [[], [0], [127], [1 << 20], [1 << 40], [2**64 - 1]])
def test_no_quantile_passes_the_maximum(quantiles, times):
    assert set(quantiles(times)) == {max(times, default=0)}
