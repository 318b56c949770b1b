"""Which console messages count as a failure of the kernel."""

import pytest

from tlbtrap.vm.console import Console


@pytest.mark.parametrize(
    "message",
    [
        "WARNING: CPU: 0 PID: 71 at mm/memory.c:100 zap_pte_range+0x10/0x20",
        "WARNING: possible circular locking dependency detected",
        "BUG: sleeping function called from invalid context at mm/page_alloc.c:1",
        "BUG: Bad page state in process gups  pfn:1234",
        "kernel BUG at mm/huge_memory.c:1!",
        "Oops: general protection fault: 0000 [#1] SMP NOPTI",
        "gups: Corrupted page table at address 7f0000000000",
        "mm/pgtable-generic.c:54: bad pmd 00000000deadbeef(80080001000000e7)",
        "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [gups:80]",
        "rcu: INFO: rcu_sched self-detected stall on CPU",
        "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:",
        "INFO: task gups:80 blocked for more than 120 seconds.",
        "Kernel panic - not syncing: sysrq triggered crash",
    ],
)
def test_the_first_complaint_is_quoted(tmp_path, message):
    console = Console(tmp_path)
    console.path.write_text(f"[    1.000000] {message}\r\n[    1.100000] Kernel panic - later\r\n")
    assert console.complaint() == message


@pytest.mark.parametrize(
    "message",
    [
        "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable to RETBleed attacks",
        "tlbtrap: loading out-of-tree module taints kernel.",
        "Out of memory: Killed process 80 (gups) total-vm:4194304kB",
    ],
)
def test_other_messages_are_no_complaint(tmp_path, message):
    console = Console(tmp_path)
    console.path.write_text(f"[    1.000000] {message}\r\n")
    assert console.complaint() is None


def test_a_line_that_arrives_in_pieces_is_read_whole(tmp_path):
    console = Console(tmp_path)
    with console.path.open("ab", buffering=0) as log:
        log.write(b"\xff\r\nunfinished[    1.000000] WARN")
        assert console.complaint() is None
        log.write(b"ING: late\r\n")
    assert console.complaint() == "WARNING: late"
