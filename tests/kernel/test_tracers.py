"""A tracer reads user memory from anywhere in the kernel, and so meets poison in any context."""

import pytest

from tlbtrap.vm.guest import KERNEL

# Where tracer_bait keeps its pages.
PAGES = 0x1000_0000_0000
# Inside flushes, interrupts, the scheduler, the clock's update, an exit and a kernel thread.
PROBED = (
    "flush_tlb_func",
    "flush_tlb_mm_range",
    "smp_call_function_many_cond",
    "__smp_call_single_queue",
    "switch_mm_irqs_off",
    "enter_lazy_tlb",
    "try_to_wake_up",
    "timekeeping_update",
    "update_vsyscall",
    "mas_wr_store_entry",
    "exit_files",
    "process_one_work",
    "schedule_idle",
)
TRACERS = {
    "tracepoints": "echo 1 >options/userstacktrace; echo 1 >events/enable",
    "kprobes": "".join(
        f"if grep -qw {name} /proc/kallsyms; then "
        rf"printf '%s\n' 'p {name} +0(\{PAGES + (number << 12):#x}):ustring' >>kprobe_events; fi;"
        for number, name in enumerate(PROBED)
    )
    + "test $(wc -l <kprobe_events) -ge 10; echo 1 >options/userstacktrace; "
    "echo 1 >events/kprobes/enable",
}
OPTIONS = {
    "recording": "--record /run/trace",
    "private": "--threads private",
    "fast": "--engine fast --tlb broadwell:l2=16x4",
}


@pytest.fixture(
    scope="module",
    params=[False, pytest.param(True, marks=pytest.mark.long)],
    ids=["default-kernel", "debug-kernel"],
)
def machine(boot, request):
    with boot(memory="512M", debug_kernel=request.param, qemu_cpu="max,erms=off") as guest:
        guest.sh("cd /sys/kernel; test -e tracing/trace || mount -t tracefs none tracing")
        yield guest


@pytest.fixture(params=["reserved", "absent"])
def marked(machine, request):
    machine.sh('rmmod tlbtrap; insmod "$1" marker=$2', KERNEL / "tlbtrap.ko", request.param)
    return machine


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize(
    "options",
    [
        name if name == "recording" else pytest.param(name, marks=pytest.mark.long)
        for name in OPTIONS
    ],
)
def test_a_trapped_program_survives(marked, tracer, options):
    script = f"""
        cp "$(command -v tracer_bait)" "$(command -v tlbtrap-measure)" /run
        cd /sys/kernel/tracing
        echo 0 >tracing_on; echo >trace; {TRACERS[tracer]}; echo 1 >tracing_on
        /run/tlbtrap-measure {OPTIONS[options]} --output /run/counts -- /run/tracer_bait perf
        echo 0 >tracing_on; echo 0 >events/enable
        grep -m1 -o '<user stack trace>' trace
        echo >kprobe_events; head -n 1 /run/counts
    """
    output = marked.sh(script)
    assert output.splitlines() == ["survived", "<user stack trace>", "exit_code 0"]


@pytest.mark.parametrize(
    "event", ["exceptions/page_fault_user", "exceptions/page_fault_kernel", "tlb/tlb_flush"]
)
def test_a_call_chain_that_empties_the_tlb_stops_no_instruction(marked, event):
    """Each of these events comes again with the trap, or with the flush, that its tracer causes."""
    tracepoint = marked.sh(f"cat /sys/kernel/tracing/events/{event}/id").strip()
    assert marked.trapped("deep_stack", tracepoint)[1] == b"survived\n"
