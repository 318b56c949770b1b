"""CA paging in guest and host; and self-ballooning."""

import json

import pytest

from kernel import pagemap
from kernel.guest import WAIT_UNTIL
from kernel.memory import age_with_room_for_commands, longest_free_mib, thp
from kernel.nested import frames
from kernel.nested.conftest import QUICK_CPU
from kernel.page_tables import BASE
from tlbtrap.measure.fragmentation import background_hog

SIZE = 128 << 20
SCATTERED = "map 0 128M", "scatter 0 128M 2M"


@pytest.fixture(scope="module")
def ca_host(boot_nested):
    host = {"paging": "ca", "memory": "2560M"}
    with boot_nested(host, memory="768M", cpus=1, qemu_cpu=QUICK_CPU) as guest:
        yield guest


def joined_runs(guest, paging):
    """Of a program's array, from the guest's pagemap and the host's."""
    start = f"""{WAIT_UNTIL} memory "$@" >/dev/null 2>&1 </dev/null &
        wait_until has '^State:.T' /proc/$!/status; echo $!"""
    with thp(guest, "always"):
        pid = int(guest.sh(start, f"paging {paging}", *SCATTERED, "stop"))
    try:
        return pagemap.runs(frames.joined(guest.vm, pid, BASE, SIZE))
    finally:
        guest.sh(f"{WAIT_UNTIL} kill -9 {pid}; wait_until test ! -e /proc/{pid}")


def test_each_of_consecutive_programs_is_one_run_in_both_dimensions(ca_host):
    """The guest's frames are first touched out of order, so the host has to place them too."""
    for _ in range(2):
        assert [run.pages for run in joined_runs(ca_host, "ca")] == [SIZE >> 12]


@pytest.mark.parametrize(
    ("mode", "size", "stride", "sweeps", "walks"),
    [("never", "32M", "4K", 1, "tlb.walks_4k"), ("always", "128M", "2M", 100, "tlb.walks_2m")],
)
def test_spot_and_the_range_tlb_take_nearly_all_walks(ca_host, mode, size, stride, sweeps, walks):
    steps = "paging ca", f"map 0 {size}", f"scatter 0 {size} {stride}", "stop"
    steps += (f"read 0 {size} {stride}",) * sweeps
    # With no L2 for huge pages, each access of a sweep walks.
    with thp(ca_host, mode):
        counters, *_ = ca_host.phase("memory", *steps, tlb="broadwell:l2_2m=0", snapshot=False)
    assert min(counters[walks], counters["engine.host_huge_walks"]) > 0.99 * counters["tlb.walks"]
    assert counters["tlb.walks"] >= 6400
    assert min(counters["spot.correct"], counters["range.hits"]) >= 0.99 * counters["tlb.walks"]


def test_a_patched_machine_with_kvm_is_itself_the_host(ca_host):
    """Here that machine is the emulated host, beside its first guest."""
    options = "--nested", "--memory=512M", "--cpus=1", "--host-paging=ca", "--model=direct"
    done = ca_host.vm.host_vm.run(["tlbtrap", "run", *options, "-o", "in-place", "--", "true"])
    assert done.returncode == 0, done.stderr
    result = json.loads((ca_host.vm.cwd / "in-place/result.json").read_text())
    assert (result["configuration"]["dimensions"], result["provenance"]["host"]) == (2, None)
    assert result["counters"]["direct.accesses_nested"] > result["counters"]["tlb.walks"] > 0


@pytest.mark.long
def test_the_copy_of_the_nested_table_leaves_aged_memory_whole(boot_nested):
    # With this much memory, the copy takes several blocks.
    with boot_nested(memory="8G", qemu_cpu=QUICK_CPU) as guest:
        age_with_room_for_commands(guest)
        before = longest_free_mib(guest)
        guest.sh(": </proc/host_frames")
        assert longest_free_mib(guest) >= before - 64 > 4096


def segment_is_made(guest):
    before = guest.counters("/proc/paging_stats")
    counters, _ = guest.trapped("gups", "--size=192M", "--updates=0", options=["--paging=segment"])
    made = guest.counters("/proc/paging_stats")["segment.made"] - before["segment.made"]
    assert counters.get("traps.unbacked", 0) == 0
    return bool(made)


@pytest.mark.parametrize("start", ["boot", pytest.param("boot_nested", marks=pytest.mark.long)])
def test_a_guest_that_could_not_get_a_segment_gets_one_after_self_ballooning(request, start):
    def total_kib():
        return int(guest.sh("awk '/^MemTotal/ {print $2}' /proc/meminfo"))

    options = {"memory": "1G", "qemu_cpu": QUICK_CPU, "self_balloon": "256M"}
    with request.getfixturevalue(start)(**options) as guest:
        guest.sh(background_hog(["--fine", "--percent=2"], "/run/hog"))
        before = total_kib()
        assert not segment_is_made(guest)
        guest.vm.self_balloon()
        assert total_kib() == before
        assert segment_is_made(guest)
