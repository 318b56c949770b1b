"""What the kernel says of its memory, from files that owe nothing to Contiguitas."""

import re
from contextlib import contextmanager

import numpy as np

from kernel.guest import parse_counters
from tlbtrap.experiments.lab import confinement

TUNABLES = "/proc/sys/vm/contiguitas"
TRACING = "/sys/kernel/tracing"
MEMORY = "/sys/devices/system/memory"
GIGABYTE = 1 << 18
BLOCK = 1 << 15
# The machines have 512 MiB below this frame, and the rest above.
HIGH = 4 * GIGABYTE
LRU, HUGETLB = np.uint64(1 << 5), np.uint64(1 << 17)


def sh(guest, script):
    return guest.call("sh", "-ec", script)


def zones(guest, node=0):
    """The figures of each zone in /proc/zoneinfo, by its name."""
    texts = re.split(rf"(?m)^Node {node}, zone +", sh(guest, "cat /proc/zoneinfo"))[1:]
    return {
        text.split()[0]: {
            key: int(value)
            for key, value in re.findall(r"(?m)^ +(\w+):? +(\d+)$", text.partition("\nNode")[0])
        }
        for text in texts
    }


def boundary(guest, node=0):
    return zones(guest, node)["Movable"]["start_pfn"]


def page_flags(guest, first, end):
    part = f"bs={8 * BLOCK}", f"skip={first // BLOCK}", f"count={(end - first) // BLOCK}"
    return np.frombuffer(guest.vm.run(["dd", "if=/proc/kpageflags", *part]).stdout, np.uint64)


def kills(guest):
    return parse_counters(sh(guest, "cat /proc/vmstat"))["oom_kill"]


def movable_blocks(guest):
    """Their first frames."""
    paths = sh(guest, f"grep -lx Movable {MEMORY}/memory*/valid_zones")
    return {int(number) * BLOCK for number in re.findall(r"memory(\d+)", paths)}


def restore_blocks(guest, movable, seconds=10):
    """By memory hotplug. It fails if the kernel has come to use a block that was movable."""
    script = [f"cd {MEMORY}"]
    # Each zone can only grow at the end that faces the other.
    now = movable_blocks(guest)
    for zone, blocks in ("kernel", sorted(now - movable)), ("movable", sorted(movable - now)[::-1]):
        for state in (f"memory{block // BLOCK}/state" for block in blocks):
            script += [f"timeout {seconds} sh -c 'echo offline >{state}'"]
            script += [f"echo online_{zone} >{state}"]
    return not guest.vm.run(["sh", "-ec", "\n".join(script)]).returncode


def tunables(guest):
    return parse_counters(sh(guest, f"cd {TUNABLES}; grep -s . * | tr : ' '"))


@contextmanager
def tuned(guest, **values):
    def write(settings):
        sh(guest, "\n".join(f"echo {value} >{TUNABLES}/{name}" for name, value in settings))

    before = tunables(guest)
    write(values.items())
    try:
        yield
    finally:
        if guest.vm.running:
            write((name, before[name]) for name in reversed(values))


@contextmanager
def gains(guest):
    """A dictionary that in the end has what each key of /proc/contiguitas gained meanwhile."""
    before, gained = confinement.state(guest), {}
    yield gained
    gained.update({key: value - before[key] for key, value in confinement.state(guest).items()})


def run_round(guest):
    """Returns the events of the resizer's tracepoints, by their names."""
    lines = sh(
        guest,
        f"""mountpoint -q {TRACING} || mount -t tracefs tracefs {TRACING}; cd {TRACING}
        echo 4 >buffer_size_kb; echo >trace; echo 1 >events/contiguitas/enable
        echo 1 >{TUNABLES}/run_round
        echo 0 >events/contiguitas/enable; cat trace""",
    )
    return {
        event: [
            {key: int(value, 0) for key, value in re.findall(r"(\w+)=(-?\w+)", line)}
            for line in re.findall(rf"contiguitas_{event}: (.*)", lines)
        ]
        for event in ("plan", "block")
    }


def forget_stalls(guest):
    """A region's pressure is that of the current interval or the last, whichever is higher."""
    sh(guest, f"echo 1 >{TUNABLES}/run_round; echo 1 >{TUNABLES}/run_round")


def pipes(guest, mebibytes):
    """A hog that adds about so much unmovable memory, for as long as the context lasts."""
    state = confinement.state(guest)
    used = state["unmovable.pages"] - state["unmovable.free_pages"]
    everything = state["unmovable.pages"] + state["movable.pages"]
    percent = round(100 * (used + 256 * mebibytes) / everything)
    return confinement.holding(
        guest, "--kernel", "--spread=0", "--kinds=pipes", f"--percent={percent}"
    )


def spare_mib(guest):
    return confinement.state(guest)["unmovable.free_pages"] // 256


def short_of_headroom(guest):
    """A hog that leaves less than 40% of 512 MiB, even with the slab caches."""
    return pipes(guest, spare_mib(guest) - 144)
