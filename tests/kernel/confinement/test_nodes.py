"""Each NUMA node has its own regions."""

import pytest

from confinement import lab
from kernel.confinement import support
from kernel.confinement.support import BLOCK, HIGH, run_round, tuned


@pytest.fixture(scope="module")
def machine(boot_machine):
    """Node 1 starts at 4.5 GiB. Node 0's share is less than its memory below 4 GiB."""
    with boot_machine("2G", "contiguitas=768M", "numa=fake=2") as booted:
        yield booted


def test_each_node_has_its_own_boundary(guest):
    def boundaries():
        state = lab.state(guest)
        found = [support.boundary(guest, node) for node in (0, 1)]
        assert found == [state["boundary_pfn"], state["node1.boundary_pfn"]]
        return [(frame - HIGH) // BLOCK for frame in found]

    assert boundaries() == [0, 7]
    with tuned(guest, resize=0, c_ms=1000, max_step_blocks=1):
        run_round(guest)
    assert boundaries() == [0, 6]


@pytest.mark.long
def test_a_burst_larger_than_both_regions_kills_nothing(guest):
    with support.gains(guest) as gained:
        hog = "--kernel", "--spread=0", "--kinds=pipes", "--percent=50"
        with lab.holding(guest, *hog):
            pass
    assert gained["unmovable.pages"] + gained["node1.unmovable.pages"] >= BLOCK
    assert not support.kills(guest)
