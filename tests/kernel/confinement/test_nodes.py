"""Each NUMA node has its own regions."""

import shlex

import pytest

from kernel.confinement import support
from kernel.confinement.support import BLOCK, HIGH, run_round, tuned
from kernel.memory import MADV_HUGEPAGE, MADV_POPULATE_READ
from tlbtrap.experiments.lab import confinement


@pytest.fixture(scope="module")
def machine(boot_machine):
    """Node 1 starts at 4.5 GiB. Node 0's share is less than its memory below 4 GiB."""
    with boot_machine("2G", "contiguitas=768M", "numa=fake=2") as booted:
        yield booted


def test_each_node_has_its_own_boundary(guest):
    def boundaries():
        state = confinement.state(guest)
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
        with confinement.holding(guest, *hog):
            pass
    assert gained["unmovable.pages"] + gained["node1.unmovable.pages"] >= BLOCK
    assert not support.kills(guest)


@pytest.mark.long
def test_the_resizer_keeps_pages_on_their_node(guest, programs):
    """The node has room for the block's pages only if it drops its cache. The other has plenty."""
    with (guest.vm.cwd / "hole").open("wb") as file:
        file.truncate(192 << 20)
    # The pages of ramfs are unmovable, and leave the region short of its headroom.
    fill = f"head -c {support.spare_mib(guest) - 144}M /dev/zero >/run/ramfs/hog"
    steps = "nodes 1", f"sh mount -o X-mount.mkdir -t ramfs none /run/ramfs; {fill}"
    # The block at the boundary has the first of these pages, or the last.
    steps += "map 0 280M", f"advise 0 280M {MADV_HUGEPAGE}", "touch 0 140M 256K"
    steps += "map-file 1G 192M 9", f"advise 1G 192M {MADV_POPULATE_READ}", "unmap 1G 192M"
    steps += ("touch 140M 140M 256K",)
    steps += (f"write {support.TUNABLES}/run_round 1", "sh umount /run/ramfs")
    steps += "check-node 0 280M 0", "verify 0 280M 256K"
    with tuned(guest, resize=0, headroom_percent=40, max_step_blocks=1):
        support.sh(guest, shlex.join([f"{programs}/memory", *steps]) + " 9<hole")
    assert support.boundary(guest) > HIGH
