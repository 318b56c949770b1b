"""A quick, seeded run of the fuzz harness, which needs no atheris."""

import random
from dataclasses import replace

import pytest

from tlbtrap.costs.perf import scanning

from . import harness

MUTANTS = 400


def mutated(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(1, len(data))
        new = chance.choice((b"", chance.randbytes(1), chance.choice(harness.WORDS).encode()))
        data = data[:at] + new + data[at + chance.randrange(3) :]
    return data


def test_the_seeds_and_their_mutants():
    chance, seeds = random.Random(1), list(harness.seeds())
    for data in (*seeds, *(mutated(chance.choice(seeds), chance) for _ in range(MUTANTS))):
        harness.check(data)


def test_the_harness_sees_a_lost_row(monkeypatch):
    def losing(text, scan=scanning.scan):
        found = scan(text)
        return replace(found, rows=[row for row in found.rows if row.event != "instructions"])

    monkeypatch.setattr(scanning, "scan", losing)
    with pytest.raises(AssertionError, match="line 2 is lost"):
        harness.check(b"5,,cycles,9,100.00,,\n6,,instructions,9,100.00,,\n")


@pytest.mark.parametrize("joined", ["{row} {metric}", "{metric} {row}", "{row} {count}"])
def test_a_row_that_shares_its_line_with_an_object_is_not_lost(joined):
    count = '{"counter-value" : "7.0", "event" : "branches", "metric-value" : 1.0}'
    metric = '{"metric-value" : 1.25, "metric-unit" : "M/sec"}'
    line = joined.format(row="230,216      cycles", metric=metric, count=count)
    harness.check(f"{line}\n{count.replace('branches', 'instructions')}\n".encode())
