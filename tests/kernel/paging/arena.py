"""A machine in which a test knows the state of every frame that its program can get.

Beside node 0, which has the CPUs and the system, it has two nodes of plugged-in memory. Theirs is
movable, so the kernel never uses it, and remote, so no other program does. Each test brings its
part online afresh. Places and sizes here are in MiB, from the start of node 1.
"""

from dataclasses import replace

from kernel import memory
from kernel.guest import WAIT_UNTIL, Guest
from kernel.memory import MADV_HUGEPAGE, MIB_PAGES, THP_FOLDER
from shared_vm import SharedVm
from tlbtrap.vm import VmOptions, qemu

HOME_MIB = 1024
BLOCK_MIB = 128
# Each node's last block stays offline, but for a moment: see Arena.reset().
NODE_MIB = {1: 768, 2: 256}
NODE_START = {1: 0, 2: NODE_MIB[1]}
# QEMU plugs memory in from 4 GiB up.
FIRST_MIB = 4096

OPTIONS = VmOptions(
    memory=f"{HOME_MIB}M",
    # Two are online. The tests of races bring up six more.
    cpus=9,
    boot_args=(
        "maxcpus=2",
        # Nothing moves pages in the background, unless a test asks for it.
        "sysctl.vm.compaction_proactiveness=0",
        "sysctl.vm.paging_scan_ms=0",
        # Or the per-CPU lists would grow with earlier tests' use, and shrink with time.
        "sysctl.vm.percpu_pagelist_high_fraction=32",
    ),
    # With ERMS, Linux clears and copies pages by bytes, and the emulator loops over each one.
    qemu_cpu="max,erms=off",
)
KHUGEPAGED = f"{THP_FOLDER}/khugepaged"
CGROUPS = "/sys/fs/cgroup"
# khugepaged would scan the first process that it is given at once. This one keeps it asleep.
SET_UP = f"""
echo 1 >{KHUGEPAGED}/pages_to_scan; echo 4000000000 >{KHUGEPAGED}/scan_sleep_millisecs
$programs/memory 'map 0 4M' 'advise 0 4M {MADV_HUGEPAGE}' stop >/dev/null 2>&1 </dev/null &
grep -q ' {CGROUPS} ' /proc/mounts || mount -t cgroup2 none {CGROUPS}
# The tests of ordered tables map more than node 0 has, and touch little of it.
echo 1 >/proc/sys/vm/overcommit_memory
echo +memory >{CGROUPS}/cgroup.subtree_control
"""
CLEAR = f"""{WAIT_UNTIL}
cd /sys/devices/system/memory
if read -r pid 2>/dev/null </run/occupant; then
    kill $pid; wait_until test ! -e /proc/$pid; : >/run/occupant
fi
for block in $blocks; do echo 0 >memory$block/online; done
"""


class ArenaVm(SharedVm):
    def _spawn(self, boot, ports):
        command = qemu.command_line(self.options, boot, self.accelerator)
        most = HOME_MIB + sum(NODE_MIB.values())
        command += ["-m", f"{HOME_MIB}M,slots={len(NODE_MIB)},maxmem={most}M"]
        for node, mib in {0: HOME_MIB, **NODE_MIB}.items():
            command += ["-object", f"memory-backend-ram,id=node{node},size={mib}M"]
        # Linux learns of a node only from its CPUs or its boot memory, or if it is the last.
        for node in ("0,memdev=node0,cpus=0-7", "1,cpus=8", "2"):
            command += ["-numa", f"node,nodeid={node}"]
        for node in NODE_MIB:
            command += ["-device", f"pc-dimm,memdev=node{node},node={node}"]
        return qemu.Qemu(command, ports)


def frame(mib):
    return int((FIRST_MIB + mib) * MIB_PAGES)


def places(runs):
    """Each run's place and size."""
    return [(first / MIB_PAGES - FIRST_MIB, pages / MIB_PAGES) for first, pages in runs]


def _blocks(start, mib):
    first = (FIRST_MIB + start) // BLOCK_MIB
    return [str(block) for block in range(first, first + mib // BLOCK_MIB)]


class Arena(Guest):
    """Its `look` and `looks` run the program inside the nodes that are online."""

    def __init__(self, cwd, programs, **options):
        set_up = f"programs='{programs}'{SET_UP}"
        super().__init__(ArenaVm(cwd, replace(OPTIONS, **options), set_up), programs)
        self._sizes = None

    def clear(self):
        """The next look gets the default state, unless the test builds another."""
        self._sizes = None

    def reset(self, mib=256, *, huge=(), base=(), second_node=False, zone="movable"):
        """Node 1 has so much memory, all free but for another process's pages at those places."""
        self._sizes = {1: mib, **({2: BLOCK_MIB} if second_node else {})}
        script = [f"blocks='{' '.join(_blocks(0, sum(NODE_MIB.values())))}'", CLEAR]
        for node, size in self._sizes.items():
            script += [
                f"echo online_{zone} >memory{block}/state"
                for block in _blocks(NODE_START[node], size)
            ]
        if huge or base:
            # The spare block lets the occupant reach the top without meeting a watermark.
            # Taking it offline again drains the per-CPU lists.
            [spare] = _blocks(mib, BLOCK_MIB)
            frames = " ".join(str(frame(place)) for place in huge or base)
            script += [
                f"echo online_{zone} >memory{spare}/state",
                f"taskset -c 0 occupy 1 {'huge' if huge else 'base'} {frames} >/run/occupant",
                f"echo 0 >memory{spare}/online",
            ]
        self.sh("\n".join(script))

    @property
    def entry(self):
        """The step of `memory` that takes it into the arena."""
        if not self._sizes:
            self.reset()
        return f"enter {sum(1 << node for node in self._sizes)}"

    def looks(self, paging, *steps, prefix=""):
        return memory.looks(self, paging, *steps, prefix=prefix, first=[self.entry])

    def look(self, paging, *steps, prefix=""):
        [only] = self.looks(paging, *steps, prefix=prefix)
        return only

    def free_runs(self):
        """From the lowest up."""
        return sorted(places(run for run in memory.free_runs(self) if run[0] >= frame(0)))
