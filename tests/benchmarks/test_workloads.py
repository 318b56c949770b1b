"""The workloads of `make bench` do what its figures say that they do."""

import subprocess

import pytest

from tlbtrap.analysis import cachegrind
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.measure.machines import tools_folder
from tlbtrap.vm import Vm, VmOptions
from tools.support import assert_refused, tool


@pytest.mark.parametrize("period", [10, 100])
def test_one_read_in_a_period_misses(vm, period):
    counters = Runner(vm).trapped(["miss-rate", str(period), "10000"], "--stopped").counters
    assert counters["tlb.l1_misses"] == pytest.approx(10_000, rel=0.03)


@pytest.mark.vm
def test_a_counting_guests_clock_agrees_with_cachegrinds_instructions(tmp_path):
    def simulated(misses):
        command = [tools_folder() / "miss-rate", "100", misses]
        subprocess.run([*cachegrind.prefix(tmp_path / "counts"), *command], check=True)
        return cachegrind.parse((tmp_path / "counts").read_text()).instructions

    with Vm(VmOptions(memory="512M", cpus=1), tmp_path, count_instructions=True) as vm:
        guest = Runner(vm)
        guest.plain(["miss-rate", "100", "100000"])
        [counted] = guest.output_values()["ns"]
    assert counted == pytest.approx(simulated("100000") - simulated("0"), rel=0.01)


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        ("miss-rate 7 1", "PERIOD"),
        ("mm-cost 5000 1", "SIZE"),
        ("trap-cost 1 1 4M:sideways", "LAYOUT"),
        ("trap-cost 1 1 4M:holes=0", "N must divide"),
        ("trap-cost 1 1 4M:mappings=7", "N must divide"),
    ],
)
def test_bad_arguments(command, subject):
    assert_refused(tool(*command.split()), subject, 2)
