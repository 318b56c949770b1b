"""The tracepoints of shadow paging."""

import re
from collections import Counter
from itertools import pairwise

import pytest

from kernel.nested.conftest import QUICK_CPU, REMAPPED
from tlbtrap.analysis.agile import exits

EVENTS = 400
# The trace is emptied after the switch, so all that is read came later.
TRACE = """
cd /sys/kernel/tracing
echo {on} >{files}/keep_tables_in_sync
echo 1 >events/kvm_shadow/enable; : >trace
timeout 300 grep -m {events} 'va={prefix}.... ' trace_pipe
echo 0 >events/kvm_shadow/enable
"""
EVERY_EXIT = """
cd /sys/kernel/tracing
echo 1 >{files}/keep_tables_in_sync
echo 8192 >buffer_size_kb
echo kvm_shadow:* kvm_exit kvm_mmio >set_event; : >trace
"""
# Events go off one at a time, and the guest may run in between, so the recording stops first.
STOP = "cd /sys/kernel/tracing; echo 0 >tracing_on; : >set_event; cat trace; echo 1 >tracing_on"
# What KVM's own tracepoint calls the exits that nested paging does not have.
REASONS = {
    "PF excp": {"write", "fill", "dirty", "fault", "retry"},
    "invlpg": {"invlpg"},
    "write_cr3": {"switch"},
    "read_cr3": {"read_cr3"},
    "write_cr4": {"flush"},
}


@pytest.fixture(scope="module")
def shadowed(boot_nested):
    host = {"shadow": True, "disclose": False}
    with boot_nested(host, memory="512M", cpus=1, qemu_cpu=QUICK_CPU) as guest:
        yield guest


def test_each_exit_of_shadow_paging_is_traced_once(shadowed):
    vm = shadowed.vm
    vm.on_host(EVERY_EXIT.format(files=vm.files_on_host))
    # Unmapping many pages rewrites CR3, and freeing a module flushes the global ones too.
    shadowed.sh("gups --size=1M --updates=1; rmmod tlbtrap")
    trace = vm.on_host(STOP)

    seen, roots = Counter(), []
    # The last may have been cut off.
    for text in trace.split(" kvm_exit: ")[1:-1]:
        cause = re.match(r"vcpu 0 reason (.*?) rip", text)[1]
        traced = exits.parse(text.splitlines())
        if cause in REASONS and " kvm_mmio: " not in text:
            assert len(traced) == 1 and traced[0].reason in REASONS[cause], text
            seen[cause] += 1
            roots += [traced[0].root] * (cause == "write_cr3")
        else:
            assert not traced, text
    assert seen.keys() == REASONS.keys()
    assert any(one == other for one, other in pairwise(roots)), "CR3 was never rewritten"


def test_a_table_that_was_out_of_sync_has_each_write_traced_after_the_switch(shadowed):
    vm = shadowed.vm

    def reasons(on):
        prefix = hex(REMAPPED >> 16)
        script = TRACE.format(on=on, files=vm.files_on_host, events=EVENTS, prefix=prefix)
        return Counter(one.reason for one in exits.parse(vm.on_host(script).splitlines()))

    # It runs alone, so no switch of address spaces brings its table back in sync.
    pid = shadowed.sh("remap --size=1M --rounds=1000000000 >/dev/null 2>&1 </dev/null & echo $!")
    for _ in range(3):
        hidden, shown = reasons(0), reasons(1)
        assert hidden["write"] < hidden["fault"]
        # An entry is cleared, and set again at the fault.
        assert shown["write"] > 1.5 * shown["fault"] > 0
    shadowed.sh(f"kill {pid}")
