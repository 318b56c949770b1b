"""Guests under our KVM. Each boot is slow, so a module's tests share one."""

import pytest

from kernel.guest import Guest
from tlbtrap.vm import HostOptions, NestedVm, VmOptions

# With ERMS, Linux clears and copies pages by bytes, and the emulator loops over each one.
QUICK_CPU = "max,la57=off,erms=off"
# The pages that the workload `remap` keeps discarding.
REMAPPED = 0x1001_0000_0000


@pytest.fixture(scope="session")
def boot_nested(shared_dir, programs):
    def start(host=None, kernel=None, host_kernel=None, **options):
        chosen = VmOptions(timeout=900, host=HostOptions(**host or {}), **options)
        return Guest(NestedVm(chosen, shared_dir, kernel=kernel, host_kernel=host_kernel), programs)

    return start
