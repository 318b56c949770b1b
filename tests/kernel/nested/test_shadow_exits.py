"""The tracepoints of shadow paging."""

from collections import Counter

from kernel.nested.conftest import QUICK_CPU, REMAPPED
from tlbtrap.agile import exits

EVENTS = 400
# The trace is emptied after the switch, so all that is read came later.
TRACE = """
cd /sys/kernel/tracing
echo {on} >{files}/keep_tables_in_sync
echo 1 >events/kvm_shadow/enable; : >trace
timeout 300 grep -m {events} 'va={prefix}.... ' trace_pipe
echo 0 >events/kvm_shadow/enable
"""


def test_a_table_that_was_out_of_sync_has_each_write_traced_after_the_switch(boot_nested):
    host = {"shadow": True, "disclose": False}
    with boot_nested(host, memory="512M", cpus=1, qemu_cpu=QUICK_CPU) as guest:
        vm = guest.vm

        def reasons(on):
            prefix = hex(REMAPPED >> 16)
            script = TRACE.format(on=on, files=vm.files_on_host, events=EVENTS, prefix=prefix)
            return Counter(one.reason for one in exits.parse(vm.on_host(script).splitlines()))

        # It runs alone, so no switch of address spaces brings its table back in sync.
        guest.sh("remap --size=1M --rounds=1000000000 >/dev/null 2>&1 </dev/null &")
        for _ in range(3):
            hidden, shown = reasons(0), reasons(1)
            assert hidden["write"] < hidden["fault"]
            # An entry is cleared, and set again at the fault.
            assert shown["write"] > 1.5 * shown["fault"] > 0
