"""Debug-kernel guests that have swap, NUMA nodes and hugetlb pages, and can look for leaks."""

import re
import shlex
from contextlib import contextmanager
from typing import NamedTuple

from kernel.guest import Guest, assert_counters_add_up, parse_counters
from tlbtrap.results.result import GAPS
from tlbtrap.vm import Vm, VmOptions
from tlbtrap.vm.guest import KERNEL

MODULE = KERNEL / "tlbtrap.ko"
HUGETLB_POOL = "/proc/sys/vm/nr_hugepages"
HUGETLB_PAGES = 160
COMMAND_TIMEOUT_SECONDS = 900


class Kind(NamedTuple):
    levels: int
    pti: bool
    address_bits: int = 40
    kmemleak: bool = False

    def options(self):
        # The hardware engine is refused where CPUID names the emulator.
        cpu = f"max,tcg-cpuid=off,phys-bits={self.address_bits},la57={_switch(self.levels == 5)}"
        # With ERMS, Linux clears and copies pages by bytes, and the emulator loops over each one.
        cpu += ",erms=off"
        memory = ("numa=fake=2", "hugepagesz=1G", "hugepages=2")
        return VmOptions(
            memory="7G",  # the least that leaves two whole, aligned GiB within the nodes
            boot_args=(*memory, f"pti={_switch(self.pti)}", f"kmemleak={_switch(self.kmemleak)}"),
            qemu_cpu=cpu,
            debug_kernel=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
        )


def _switch(on):
    return "on" if on else "off"


KINDS = {
    "plain": Kind(levels=5, pti=False),
    "kmemleak": Kind(levels=4, pti=False, kmemleak=True),
    "pti": Kind(levels=4, pti=True),
    "52-bit": Kind(levels=5, pti=True, address_bits=52),
}

# mmstress is copied, so that its many execs read nothing from the host.
SET_UP = f"""
cp "$1" /run/mmstress
echo {HUGETLB_PAGES} >{HUGETLB_POOL}
echo 512M >/sys/block/zram0/disksize; mkswap -q /dev/zram0; swapon /dev/zram0
read disk </sys/class/zram-control/hot_add; echo 8M >/sys/block/zram$disk/disksize
cat /proc/cpuinfo
"""

# kmemleak reports a block once it is 5 s old, and unchanged since the scan before.
FIND_LEAKS = """
rmmod tlbtrap
cat /proc/vmallocinfo
sleep 5 & echo scan >/sys/kernel/debug/kmemleak; wait
echo scan >/sys/kernel/debug/kmemleak
echo ---; cat /sys/kernel/debug/kmemleak
echo clear >/sys/kernel/debug/kmemleak
insmod "$1"
"""


class Outcome(NamedTuple):
    status: int
    output: str
    counters: dict | None = None


class Machine(Guest):
    def __init__(self, kind, folder, programs):
        super().__init__(Vm(kind.options(), folder), programs)
        self.kind = kind
        self.marker = None

    def start(self):
        """Boot, unless it is running: one test's crash must not fail the rest."""
        if self.vm.running:
            return
        self.vm.start()
        self.marker = None
        cpuinfo = self.sh(SET_UP, self.programs / "mmstress")
        flags = re.search(r"^flags.*", cpuinfo, re.MULTILINE)[0].split()
        assert (5 if "la57" in flags else 4, "pti" in flags) == (self.kind.levels, self.kind.pti)
        assert f" {self.kind.address_bits} bits physical" in cpuinfo

    def stop(self):
        """A machine that can look for leaks does so last, on behalf of all of its tests."""
        try:
            if self.kind.kmemleak and self.vm.running:
                self.assert_no_leaks()
        finally:
            self.vm.stop()

    def use_marker(self, marker):
        if marker != self.marker:
            self.sh('rmmod tlbtrap; insmod "$1" marker=$2', MODULE, marker)
            assert self.sh("cat /sys/module/tlbtrap/parameters/marker").strip() == marker
            self.marker = marker

    @contextmanager
    def giant_pages_taken(self):
        """By a reservation: once freed, they might not be had again."""
        self.sh("mount -t hugetlbfs -o pagesize=1G,min_size=2G,X-mount.mkdir none /run/giant")
        try:
            yield
        finally:
            if self.vm.running:
                self.sh("umount /run/giant")

    def mmstress(self, *arguments, launcher=()):
        done = self.vm.run([*launcher, "/run/mmstress", *map(str, arguments)])
        assert done.returncode == 0, f"status {done.returncode}: {done.stderr.decode()}"
        return parse_counters(done.stdout.decode())

    def run_untrapped(self, command, settings=()):
        """Run it in a folder in memory, with each (file, value) of `settings` in force."""
        script = ["cd /run"]
        # Some selftests resize the pool, and leave it so.
        settings = [(HUGETLB_POOL, HUGETLB_PAGES), *settings]
        for number, (path, value) in enumerate(settings):
            script.append(f"old{number}=$(cat {path}); echo {value} >{path}")
        script.append(f"{shlex.join(map(str, command))} 2>&1; status=$?")
        script += [f"echo $old{number} >{path}" for number, (path, _) in enumerate(settings)]
        done = self.vm.run(["sh", "-c", "\n".join([*script, "exit $status"])])
        return Outcome(done.returncode, (done.stdout + done.stderr).decode(errors="replace"))

    def run_trapped(self, command, options=(), settings=()):
        """The same, and fail unless it was trapped throughout, children included."""
        measure = ["tlbtrap-measure", "--output", "/run/counts", *options, "--", *command]
        status, output, _ = self.run_untrapped(measure, settings)
        assert status == 0, output
        counters = self.counters("/run/counts")
        assert counters["tlb.walks"] > 0
        assert_all_counted(counters)
        status = 128 + counters["signal"] if "signal" in counters else counters.get("exit_code")
        return Outcome(status, output, counters)

    def assert_unattached(self):
        """Each attachment holds the module, so one that has leaked shows on any machine."""
        self.mmstress("unattached")

    def assert_no_leaks(self):
        """Unload the module, so that whatever it still holds is lost, and load it again."""
        self.marker = None
        areas, leaks = self.sh(FIND_LEAKS, MODULE).split("---\n")
        # With its module gone, a caller has an address but no name.
        assert not re.findall(r"^\S+ +\d+ (?:0x|.*tlbtrap).*", areas, re.MULTILINE)
        assert not leaks, leaks


def assert_all_counted(counters, gaps=()):
    """Of the counters of what went unseen, exactly those in `gaps` are above 0."""
    assert_counters_add_up(counters)
    assert {key for key in GAPS if counters.get(key)} == set(gaps)
