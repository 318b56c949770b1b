"""Attachments and the module come and go under load, and short of memory, and leave nothing."""

import pytest

from stress.machine import MODULE

pytestmark = [pytest.mark.long, pytest.mark.parametrize("machine", ["kmemleak"], indirect=True)]

OPERATIONS = [
    "attach",
    "attach_private",
    "attach_recording",
    "detach",
    "fork",
    "exec",
    "thread",
    "read",
]


def assert_the_load_was_trapped(totals):
    assert all(totals.values()), totals


@pytest.mark.parametrize("marker", ["reserved", "absent"])
def test_attaching_and_detaching_under_load(machine, marker):
    machine.use_marker(marker)
    assert_the_load_was_trapped(machine.mmstress("cycles", 500))


def test_detaching_during_a_fork_reports_no_lost_child(machine):
    machine.use_marker("reserved")
    assert machine.mmstress("forking_cycles", 60)["children"] > 0


def test_reloading_the_module_under_load(machine):
    machine.marker = None
    assert_the_load_was_trapped(machine.mmstress("reloads", 100, MODULE))


def fail_allocations(machine, operation, how):
    machine.use_marker("reserved")
    # Any kernel kills a process whose rseq area it has no page to write to.
    launcher = ["env", "GLIBC_TUNABLES=glibc.pthread.rseq=0"]
    return machine.mmstress("failures", operation, how, launcher=launcher)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_allocation_fails_in_turn(machine, operation):
    outcomes = fail_allocations(machine, operation, "each")
    assert outcomes["injected"] > 0
    assert outcomes["injected"] >= outcomes["refused"] + outcomes["untrapped"]
    assert outcomes["refused"] > 0 or operation == "detach"
    # Only a new process needs memory of the module's: an exec keeps what its process has.
    assert (outcomes["untrapped"] > 0) == (operation == "fork")


@pytest.mark.parametrize("operation", ["detach", "thread"])
def test_allocations_fail_until_the_module_does_without(machine, operation):
    """The allocators that these two use try again, so one failure is not enough."""
    assert fail_allocations(machine, operation, "harsh")["untrapped"] == 1


@pytest.mark.parametrize("operation", OPERATIONS)
def test_allocations_fail_at_random(machine, operation):
    assert fail_allocations(machine, operation, 100)["injected"] > 0
