"""`make check-versions`: build the kernel from other Linux sources, and try it in the VM."""

import argparse
import os
import sys
from pathlib import Path

from tlbtrap import build, cli, details
from tlbtrap.errors import TlbtrapError
from tlbtrap.vm import HostOptions, VmOptions, create_vm

TABLE_PAGES = 16384
UPDATES = 20_000
GUPS = "gups", f"--size={4 * TABLE_PAGES}K", "--touch=scattered", f"--updates={UPDATES}", "--start"
COUNTS = "/run/counts"
MEASURE = "tlbtrap-measure", f"--output={COUNTS}", "--paging=ca", "--ordered-tables", "--stopped"
# Each machine exercises different hooks. A kernel warning fails the check on any machine.
MACHINES = {
    "native": VmOptions(memory="1G"),
    "with Contiguitas": VmOptions(memory="1536M", boot_args=("contiguitas=on",)),
    "in a guest": VmOptions(memory="512M", host=HostOptions(memory="2G", paging="ca")),
}


def check(name: str, options: VmOptions) -> None:
    """Trap gups in one VM, and check its counts.

    The table is ten times the TLB's reach, so most updates walk. CA paging makes the table one
    range, so the range TLB should take nearly every walk.
    """
    with create_vm(options) as vm:
        done = vm.run([*MEASURE, "--", *GUPS])
        if done.returncode:
            raise TlbtrapError(f"{name}, trapping failed: {done.stderr.decode(errors='replace')}")
        _, counters = details.parse_report(vm.run(["cat", COUNTS]).stdout.decode())
    walks, hits = counters["tlb.walks"], counters["range.hits"]
    print(f"  {name}: {walks} walks, of which the range TLB takes {hits}", flush=True)
    if not 0.85 * UPDATES < walks < UPDATES or hits < 0.99 * walks:
        raise TlbtrapError(f"{name}, the counts of {UPDATES} updates are wrong")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="tarballs or trees of Linux 6.12.y")
    for source in parser.parse_args().sources:
        os.environ["TLBTRAP_LINUX"] = str(source)
        print(f"Linux {build.build_kernel().provenance['linux']}", flush=True)
        for name, options in MACHINES.items():
            check(name, options)
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
