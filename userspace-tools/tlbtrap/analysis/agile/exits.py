"""Step 1: records with trace-cmd the VM exits of a run under real shadow paging."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import GuestMachine
from tlbtrap.terminal.text import printable
from tlbtrap.vm import NestedVm

REASONS = ("write", "fill", "dirty", "fault", "invlpg", "switch", "flush", "read_cr3", "retry")
KERNEL_START = 1 << 63
# The trace buffer's size for all of the host's CPUs together. An event takes 40 bytes, so the
# buffer holds 13 million events.
BUFFER_KIB = 512 << 10
INSTANCE = "tlbtrap"

_EVENT = re.compile(
    r" (\d+\.\d+): kvm_shadow_\w+: +root=(\w+) va=(\w+) level=(\d+) (?:reason=(\w+)|gpa=)"
)


class Exit(NamedTuple):
    time: float  # in seconds as traced, and in events once the runs are lined up
    reason: str
    root: int
    va: int
    level: int  # 1 for a PTE; 0 if the exit has no level

    @property
    def page(self) -> int:
        return self.va & -(1 << 3 + 9 * self.level)


class Run(NamedTuple):
    exits: list[Exit]  # the whole guest's exits, while the program had its address space
    root: int  # the root of the program's page tables

    @property
    def start(self) -> float:
        return self.exits[0].time

    @property
    def length(self) -> float:
        return self.exits[-1].time - self.start

    def first_fills(self) -> dict[int, int]:
        """Returns, for each page that the program touched, the index of its first fill exit."""
        found: dict[int, int] = {}
        for index, one in enumerate(self.exits):
            if _is_user_fill(one) and one.root == self.root:
                found.setdefault(one.page, index)
        return found


def record(vm: NestedVm, command: Sequence[str], paging: str) -> tuple[int, str, Run]:
    """Run the command, and return its status, its final /proc/PID/maps and its exits.

    `vm` must have an outbox, through which the trace comes back.
    """
    assert vm.outbox
    machine, data = GuestMachine(vm), vm.outbox / "exits.dat"
    sync = f"{vm.files_on_host}/keep_tables_in_sync"
    threads = f"$(ls /proc/{vm.qemu_pid}/task | paste -sd,)"
    size = f"$(({BUFFER_KIB} / $(nproc --all)))"
    try:
        vm.on_host(
            f"echo 1 >{sync}; trace-cmd start -B {INSTANCE} -b {size} -P {threads} -e kvm_shadow"
        )
        with machine.scratch_file() as maps:
            status = machine.run_tool("tlbtrap-layout", [str(maps), paging, *command])
            lost = vm.on_host(
                f"trace-cmd stop -B {INSTANCE}; "
                f"cat /sys/kernel/tracing/instances/{INSTANCE}/per_cpu/*/stats; "
                f"trace-cmd extract -B {INSTANCE} -o {vm.outbox_on_host}/{data.name}"
            )
            layout = machine.read(maps)
    finally:
        if vm.running:
            vm.on_host(f"echo 0 >{sync}; trace-cmd reset -B {INSTANCE} -d || true")
    if re.search(r"^overrun: [1-9]", lost, re.MULTILINE):
        raise TlbtrapError("the run made over 13 million exits, or its share of those on one CPU")
    return status, layout, read(data)


def read(path: Path) -> Run:
    command = [str(host.find_program("trace-cmd")), "report", "-t", "-i", str(path)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, errors="replace"
    ) as report:
        exits = parse(report.stdout or ())
    if report.returncode:
        raise TlbtrapError(f"trace-cmd cannot read {printable(path)}")
    return of_program(exits)


def parse(lines: Iterable[str]) -> list[Exit]:
    # With page-table isolation, user mode's root is the odd frame after the kernel's root. Clearing
    # the low bit makes the two roots equal.
    return [
        Exit(
            float(found[1]),
            found[5] or "write",
            int(found[2], 16) & ~1,
            int(found[3], 16),
            int(found[4]),
        )
        for found in map(_EVENT.search, lines)
        if found
    ]


def of_program(exits: list[Exit]) -> Run:
    """Returns the program's run, taking it to own the address space that touched most memory."""
    fills = {(one.root, one.level, one.page) for one in exits if _is_user_fill(one)}
    touched: Counter[int] = Counter()
    for root, level, _ in sorted(fills):
        touched[root] += 512 ** (level - 1)
    if not touched:
        raise TlbtrapError("the run under shadow paging made no exit in user memory")
    root = max(touched, key=lambda root: touched[root])
    own = [i for i, one in enumerate(exits) if one.root == root and one.reason != "switch"]
    return Run(exits[own[0] : own[-1] + 1], root)


def _is_user_fill(one: Exit) -> bool:
    return one.reason == "fill" and one.va < KERNEL_START
