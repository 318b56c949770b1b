"""Without Contiguitas: the kernel hog, whose holes background compaction would close."""

import pytest

from kernel.confinement.support import sh
from tlbtrap.experiments.lab import confinement

PROACTIVENESS = "/proc/sys/vm/compaction_proactiveness"
HOG = "--kernel", "--percent=10"


@pytest.fixture(scope="module")
def compacting(boot_machine):
    with boot_machine("2G", "contiguitas=512Q", "sysctl.vm.compaction_proactiveness=99") as booted:
        yield booted


def test_a_bad_argument_leaves_it_off_and_says_so(compacting):
    said = sh(compacting, "[ ! -e /proc/contiguitas ]; dmesg")
    assert "contiguitas: '512Q' is none of on, off and a size" in said


def test_objects_scatter_however_keen_compaction_is(compacting):
    with confinement.holding(compacting, *HOG):
        assert sh(compacting, f"cat {PROACTIVENESS}") == "99\n"
        figures = confinement.scan(compacting).figures
    # Packed, they would fill a tenth.
    assert figures["2M.unmovable"] >= 0.3 * figures["2M.all"]


@pytest.mark.parametrize("kill", ["kill -TERM $!", "kill -KILL $!", "kill -KILL -$!"])
def test_compaction_resumes_however_the_hog_ends(compacting, kill):
    script = f"""setsid tlbtrap-fragment {" ".join(HOG)} >/dev/null &
        until grep -qx 0 {PROACTIVENESS}; do sleep 0.05; done
        {kill}
        until grep -qx 99 {PROACTIVENESS}; do sleep 0.05; done
        wait"""
    assert not compacting.vm.run(["timeout", "60", "sh", "-ec", script]).returncode
