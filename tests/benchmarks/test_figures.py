"""How `make bench` judges and shows what it has measured."""

import pytest

from speed.figures import Figure, at_least, at_most, table


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (at_most(3), "met"),
        (at_most(2.9), "MISSED"),
        (at_least(3), "met"),
        (at_least(3.1), "MISSED"),
    ],
)
def test_the_figure_is_the_median_of_each_rounds_own_ratio(target, verdict):
    # The ratios are 1, 3 and 50; the ratio of the medians would be 5.
    figure = Figure("a / b", target, "timed", [10, 3, 100], [10, 1, 2], "s")
    row = [cell.strip() for cell in table([figure]).splitlines()[2].split("|")[1:-1]]
    assert row[2:] == ["3.000", "1.000-50.0", "10.0 / 2.000 s", "timed", verdict]
