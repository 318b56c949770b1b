"""A kernel hog that fails is a finding only where its figure expects that."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments import kernel_memory
from tlbtrap.experiments.lab import confinement


@pytest.fixture
def failing(monkeypatch):
    def run(machine, kernel_log):
        def holding(*_):
            raise confinement.HogFailedError("the hog failed")

        guest = SimpleNamespace(vm=SimpleNamespace(provenance={}), call=lambda _: kernel_log)
        monkeypatch.setattr(confinement, "boot", lambda _: nullcontext(guest))
        monkeypatch.setattr(confinement, "holding", holding)
        kernel_memory.unmovable(Settings("unmovable", machine=machine), found := Findings())
        return [one.values for one in found.records]

    return run


def test_a_kill_on_the_fixed_split_is_recorded(failing):
    assert failing("fixed split", "Out of memory: Killed process 7") == [{"oom_killed": 1}]


@pytest.mark.parametrize(
    ("machine", "kernel_log"),
    [("stock", "Out of memory"), ("Contiguitas", "Out of memory"), ("fixed split", "")],
)
def test_any_other_failure_fails_the_run_so_that_it_is_made_again(failing, machine, kernel_log):
    with pytest.raises(confinement.HogFailedError):
        failing(machine, kernel_log)
