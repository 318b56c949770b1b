"""A change to the kernel's code takes effect, though another of QEMU's CPUs is running it."""

from kernel.guest import parse_counters


def test_a_kprobe_fires_exactly_while_it_is_armed(guest):
    script = "trap 'echo 1 >/sys/kernel/debug/kprobes/enabled' EXIT; probe_toggler 5"
    assert parse_counters(guest.sh(script)) == {"stale_breakpoints": 0, "missed_breakpoints": 0}
