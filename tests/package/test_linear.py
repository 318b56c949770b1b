"""The papers' own results come out of their inputs."""

import pandas as pd
import pytest

from tlbtrap import linear


def test_unsafe_loads_of_table_vii():
    branches, misses = 0.0587, 0.0025
    # The table leaves out the loads per cycle, which its 16.5% implies.
    loads_per_cycle = 0.165 / linear.spectre_unsafe_loads(branches, 1)
    assert round(loads_per_cycle, 2) == 0.14
    assert round(100 * linear.spot_unsafe_loads(misses, 81, loads_per_cycle), 2) == 2.85


def test_asaps_projection_in_table_6():
    in_walks = pd.Series([0.31, 0.24, 0.68, 0.50, 0.18])
    cut = pd.Series([0.25, 0.32, 0.41, 0.43, 0.33])
    gains = linear.asap_gain(in_walks, cut)
    assert list(100 * gains) == pytest.approx([8, 8, 28, 22, 6], abs=0.5)
    assert round(100 * linear.geometric_mean(gains)) == 12
    assert round(100 * gains.mean()) == 14


def test_the_averages_of_table_5_6():
    printed = pd.DataFrame(
        [
            (88.2, 4.5, 7.3, 4.76),
            (94.7, 4.6, 0.7, 4.24),
            (92.3, 7.5, 0.2, 4.32),
            (81.6, 11.7, 6.7, 5.00),
            (99.8, 0.2, 0, 4.01),
            (99.1, 0.9, 0, 4.04),
            (88.3, 7.6, 3.1, 4.51),  # tigr, whose shares add up to 99%
            (91.4, 2.2, 6.4, 4.60),
        ],
        columns=["shadow", "L4", "L3", "average"],
    )
    shares = printed.assign(L2=0, L1=0, nested=0) / 100
    assert list(linear.agile_accesses(shares).round(2)) == list(printed.average)


def test_the_levels_that_table_5_6_leaves_empty():
    shares = {"shadow": 0, "L4": 0, "L3": 0, "L2": 0.5, "L1": 0.3, "nested": 0.2}
    assert linear.agile_accesses(shares) == pytest.approx(8 + 6 + 4.8)


@pytest.mark.parametrize(
    ("model", "arguments", "by_hand"),
    [
        ("ideal_time", (1100, 100), 1000),
        ("average_walk", (810, 10), 81),
        ("overhead", (165, 1000), 0.165),
        ("range_tlb", (3, 80, 1000), 0.24),
        ("segment", (2, 150, 1000), 0.3),
        ("spot", (3, 2, 80, 1000), 0.44),
        ("direct_segment", (1000, 30, 0.9), 3000),
        ("vmm_direct", (1000, 30, 100, 0.9), 31_500 + 10_000),
        ("guest_direct", (1000, 30, 100, 0.9), 27_900 + 10_000),
        ("dual_direct", (1000, 30, 100, 0.4, 0.3, 0.2), 10_500 + 6200 + 10_000),
        ("excess_time", (1500, 200, 1000), 0.3),
        ("vmm_overhead", (200, 1000), 0.2),
        ("agile_paging", (1000, 100, 40, 0.2, 0.1), 10_000 + 28_000 + 14_000),
    ],
)
def test_each_model_by_hand_on_numbers_and_on_series(model, arguments, by_hand):
    function = getattr(linear, model)
    assert function(*arguments) == pytest.approx(by_hand)
    assert list(function(*(pd.Series([n, n]) for n in arguments))) == pytest.approx([by_hand] * 2)
    assert "=" in linear.FORMULAS[model].text


def test_agile_paging_avoids_exits():
    assert linear.agile_hypervisor(10_000, [(3, 1000), (2, 1500)]) == 4000
