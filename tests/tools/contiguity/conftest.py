import subprocess
from pathlib import Path

import pytest

from shared_vm import SharedVm
from tlbtrap.build import build_tools
from tlbtrap.measure.thp import ZERO_PAGE_SWITCH
from tlbtrap.policies import THP_SWITCH
from tlbtrap.vm import VmOptions

HERE = Path(__file__).parent
PHASE = HERE.parents[1] / "kernel/programs/phase.c"


@pytest.fixture(scope="session")
def small_vm_folder(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("contiguity"), build_tools()
    library = ["-I", tools / "include", tools / "lib/libtlbtrap.a"]
    for source in (HERE / "data/shapes.c", HERE / "data/order.c", PHASE):
        flags = ["-O1", "-static", "-Wall", "-Werror", "-D_GNU_SOURCE"]
        subprocess.run(["cc", *flags, source, *library, "-o", folder / source.stem], check=True)
    return folder


@pytest.fixture(scope="module")
def small_vm(small_vm_folder):
    """Small, so that a hog is quick. It boots at its first command."""
    # With so little memory the kernel starts with both off.
    set_up = f"echo madvise >{THP_SWITCH}; echo 1 >{ZERO_PAGE_SWITCH}"
    vm = SharedVm(small_vm_folder, VmOptions(memory="512M", cpus=1), set_up)
    yield vm
    vm.stop()


@pytest.fixture
def fresh_vm(small_vm):
    """The same, newly booted: free lists do not recover their order after a hog."""
    small_vm.stop()
    small_vm.start()
    return small_vm
