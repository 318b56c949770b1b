"""The definitions in benchmarks/experiments hang together. Otherwise only long runs show it."""

import pytest

from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.instruments import INSTRUMENTS, needs

RUNS, EXPERIMENTS = definitions.runs(), definitions.experiments()


def test_every_run_is_drawn_and_has_an_instrument():
    assert {name for one in EXPERIMENTS.values() for name in one.runs} == set(RUNS)
    used = {settings.instrument for run in RUNS.values() for settings in run.sizes.values()}
    assert used == set(INSTRUMENTS)


@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_claims_are_of_cells_that_the_figure_has(experiment):
    panels = {panel.name: panel for panel in experiment.panels}
    assert len(panels) == len(experiment.panels)
    for claim in experiment.claims:
        for address in (claim.cell, claim.over, claim.above, claim.below):
            if isinstance(address, list):
                panel, _, series = address
                assert str(series) in panels[panel].series


def test_a_run_inherits_from_another_and_grows_with_the_size(tmp_path):
    (tmp_path / "runs.toml").write_text(
        """
        sizes = { quick = 1, full = 4 }
        runs.a = { instrument = "i", minutes = 1, mib = 10, memory_mib = 50, scale = 0.125 }
        runs.b = { like = "a", minutes = 2, hog = 25, full.memory_mib = 100 }
        """
    )
    quick, full = definitions.runs(tmp_path)["b"].sizes.values()
    assert quick == definitions.Settings("i", mib=10, memory_mib=50, scale=0.125, hog=25)
    assert full == definitions.Settings("i", mib=40, memory_mib=100, scale=0.5, hog=25)


def test_a_run_claims_the_memory_of_its_outermost_vm():
    def needs_of(name):
        return needs(RUNS[name].sizes["quick"])

    assert needs_of("fresh") == (1, 3072 + 512)
    assert needs_of("ca-on-ca") == (1, 2048 + 6144 + 512)
    assert needs_of("sources") == (1, 8192 + 512)
    assert needs_of("ideal") is None
