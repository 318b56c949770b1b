"""Machines with Contiguitas. Each module's tests share a boot, and find its first boundary."""

import re
from contextlib import contextmanager

import pytest

from kernel.confinement import support
from shared_vm import SharedVm
from tlbtrap.experiments.lab import confinement
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.vm import VmOptions

# So a boundary moves only for an allocation that waits, or in a round that a test runs.
AT_REST = "interval_ms=60000", "c_ms=0", "c_us=0", "headroom_percent=0", "c_ue=0", "c_me=0"


@pytest.fixture(scope="session")
def boot_machine(shared_dir):
    """`with boot_machine(memory, *boot_args) as guest`"""

    @contextmanager
    def start(memory, *boot_args, **options):
        # KASLR could put the kernel's image in the movable region.
        boot_args += "nokaslr", *(f"sysctl.vm.contiguitas.{setting}" for setting in AT_REST)
        chosen = VmOptions(memory, boot_args=boot_args, qemu_cpu="max,erms=off", **options)
        with SharedVm(shared_dir, chosen) as vm:
            yield Runner(vm)

    return start


@pytest.fixture
def guest(machine):
    """The module's machine, which afterwards returns to its first state or else boots again."""
    first = support.movable_blocks(machine)
    yield machine
    if not machine.vm.running:
        return
    if has_lasting_history(machine) or not support.restore_blocks(machine, first):
        machine.vm.stop()
    else:
        support.forget_stalls(machine)


def has_lasting_history(guest):
    """The resizer remembers its failures, and a kernel page that has spilled may stay for good."""
    state = confinement.state(guest)
    return any(state[key] for key in state if re.search(r"failed|unmovable\.spilled", key))
