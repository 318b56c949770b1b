"""The program that checks the walker's cache pressure, on logs whose answer is known."""

import subprocess

import pytest

from tlbtrap.experiments.instruments import full_caches


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    program = full_caches.build(tmp_path_factory.mktemp("full-caches"))

    def run(addresses):
        log = "".join(f" L {address:x},8\n" for address in addresses)
        command = [program, "minimal:l2=0", "l1_kib=4,l2_kib=4,l3_kib=4,l3_ways=8"]
        text = subprocess.check_output(command, input=log, text=True)
        return {key: float(value) for key, value in map(str.split, text.splitlines())}

    return run


def test_they_agree_where_every_access_walks(figures):
    found = figures([page << 12 for page in (1, 2)] * 500)
    assert found["full"] == found["no_fills"] == found["with_fills"] == (766 + 999 * 6) / 1000


def test_the_default_fills_reach_only_the_run_that_is_named_for_them(figures):
    found = figures([8 * page << 12 for page in range(1, 7)] * 200)
    assert found["default_fills"] > found["no_fills"] == found["full"]


def test_accesses_that_hit_the_tlb_evict_entries_in_the_full_run_alone(figures):
    found = figures([(page << 12) + 64 * line for page in range(1, 8) for line in range(64)] * 50)
    assert found["accesses_a_walk"] == 64
    assert found["no_fills"] < 10 < 100 < found["full"] and found["with_fills"] > 50
