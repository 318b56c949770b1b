"""Ranger and promote, one pass at a time; and the worker that makes their passes."""

import pytest

from kernel.guest import WAIT_UNTIL, parse_counters
from kernel.memory import MADV_NOHUGEPAGE, MIB_PAGES, setting, thp
from kernel.paging.arena import places
from kernel.paging.conftest import cgroup

pytestmark = pytest.mark.xdist_group("arena")

SCAN_PID = "/proc/sys/vm/paging_scan_pid"


def test_ranger_makes_contiguity_where_none_is_free(arena):
    arena.reset(128, huge=range(0, 128, 8))
    steps = "map 0 32M", "scatter 0 32M 2M", "look 0 32M", "scan", "verify 0 32M 2M", "look 0 32M"
    with thp(arena, "always"):
        before, after = arena.looks("ranger", *steps)
    assert len(before.runs) == 16
    assert (places(after.runs), after.huge_mib) == ([(96, 32)], 32)


def test_ranger_orders_base_pages_behind_the_first_and_then_rests(arena):
    steps = "map 0 8M", "scatter 0 8M", "look 0 8M", "scan", "look 0 8M"
    before, done, later = arena.looks("ranger", *steps, "scan", "verify 0 8M", "look 0 8M")
    assert len(before.runs) == 8 * MIB_PAGES and places(before.runs)[0][0] == 0
    assert places(done.runs) == places(later.runs) == [(0, 8)]
    assert later.stats["ranger.pages_moved"] == done.stats["ranger.pages_moved"] > 0


def test_promote_gives_huge_pages_to_dense_memory_without_thps_bloat(arena):
    # 461 pages of 512 are 90%, and 460 are not.
    dense = "touch 0 8M", "touch 8M 1844K", "touch 10M 1840K"
    steps = "map 0 32M", *dense, "touch 12M 20M 2M", "look 0 32M"
    with thp(arena, "always"):
        before, after = arena.looks("promote", *steps, "scan", "verify 0 8M", "look 0 32M")
        stock = arena.look("default", *steps)
    assert (before.huge_mib, after.huge_mib, stock.huge_mib) == (0, 10, 32)
    assert after.pages == 10 * MIB_PAGES + 460 + 10


@pytest.mark.parametrize("refusal", [f"advise 0 8M {MADV_NOHUGEPAGE}", "fork"])
def test_promote_leaves_alone_what_refuses_or_is_shared(arena, refusal):
    steps = "map 0 8M", "touch 0 8M", refusal, "map 16M 4M", "touch 16M 4M", "scan", "look 0 8M"
    assert arena.look("promote", *steps).huge_mib == 4


def test_faults_start_passes_in_the_background(arena):
    promotions = arena.counters("/proc/paging_stats")["promote.promotions"] + 2
    steps = "map 0 4M", "touch 0 4M", f"await promote.promotions {promotions}", "look 0 4M"
    with setting(arena, "/proc/sys/vm/paging_scan_ms", 10):
        assert arena.look("promote", *steps).huge_mib == 4


@pytest.mark.parametrize(
    ("pid", "error"),
    [
        ("$$", "Invalid argument"),
        ("0", "Invalid argument"),
        ("2", "No such"),
        ("4194304", "No such"),
    ],
    ids=["a policy without passes", "zero", "a kernel thread", "nobody"],
)
def test_a_pass_is_refused(arena, pid, error):
    assert error in arena.sh(f"! /bin/echo {pid} 2>&1 >{SCAN_PID}")


# The shell goes on as soon as the process has ended, or has begun to run another program.
# Meanwhile a real-time loop on each CPU holds the worker up in the middle of its pass.
OUTLIVE_A_PASS = f"""{WAIT_UNTIL}
group=$1; shift
moved() {{ grep ranger.pages_moved /proc/paging_stats; }}
sh -c 'echo $$ >$0/cgroup.procs; exec memory "$@"' $group "$@" &
pid=$! before=$(moved) loops=
for cpu in 0 1; do
    taskset -c $cpu chrt -f 1 sh -c 'kill -STOP $$; until [ $((i += 1)) = 50000 ]; do :; done' &
    loops="$loops $!"
done
for one in $pid $loops; do wait_until has 'State:.T' /proc/$one/status; done
chrt -f -p 2 $pid; chrt -f -p 2 $$
echo $pid >{SCAN_PID} &
while [ "$(moved)" = "$before" ]; do sleep 0.01; done
kill -CONT $loops $pid; wait $pid
"""


@pytest.mark.parametrize("ending", ["exit", "exec"])
def test_a_pass_does_not_keep_the_memory_of_a_program_that_has_ended(arena, ending):
    """It would count against the limit of the next program in the cgroup."""
    with cgroup(arena) as group:
        read = f"cat {group}/memory.stat"
        steps = arena.entry, "paging ranger", "map 0 64M", "scatter 0 64M", "stop"
        if ending == "exit":
            output = arena.sh(f"{OUTLIVE_A_PASS}{read}; wait", group, *steps)
        else:
            output = arena.sh(f"{OUTLIVE_A_PASS}wait", group, *steps, f"exec {read}")
    assert parse_counters(output)["anon"] < 1 << 20
