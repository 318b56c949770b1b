"""A change to the kernel's code takes effect, though the emulator's other CPU is running it."""

import pytest

from kernel.guest import parse_counters

TOGGLE = """
setting=/proc/sys/debug/kprobes-optimization
trap "echo $(cat $setting) >$setting" EXIT
echo $1 >$setting
probe_toggler 20
"""


@pytest.mark.parametrize("optimized", [0, 1], ids=["breakpoints", "optimized"])
def test_a_kprobe_fires_exactly_while_it_is_armed(guest, optimized):
    counters = parse_counters(guest.sh(TOGGLE, optimized))
    assert counters == {"stale_breakpoints": 0, "missed_breakpoints": 0}
