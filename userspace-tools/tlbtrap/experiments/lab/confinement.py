"""A guest of 8 GiB whose unmovable memory is unconfined, behind a fixed split, or in a region."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tlbtrap.analysis.scan.file import Scan
from tlbtrap.analysis.scan.series import Series
from tlbtrap.analysis.scan.trial import POOL
from tlbtrap.build.tools import require_program
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.lab.runner import Runner, booted
from tlbtrap.measure import fragmentation
from tlbtrap.storage.key_values import numbers
from tlbtrap.vm import VmOptions

CONTIGUITAS, FIXED_SPLIT = "Contiguitas", "fixed split"
# Any contiguitas= gives all three machines the same memory map. With it off, Linux acts as stock.
MACHINES = {
    "stock": ("contiguitas=off",),
    FIXED_SPLIT: ("contiguitas=off", "movablecore=7680M"),
    CONTIGUITAS: ("contiguitas=on",),
}
FULL = "--kernel", "--percent=5"
# Four times the 512 MiB that the region starts with.
BURST = "--kernel", "--percent=25", "--spread=0"

_HOG_OUTPUT = Path("/run/hog")


class HogFailedError(TlbtrapError):
    pass


def options(machine: str) -> VmOptions:
    return VmOptions(
        memory="8G", boot_args=MACHINES[machine], qemu_cpu="max,erms=off", timeout=1800
    )


def boot(machine: str) -> AbstractContextManager[Runner]:
    return booted(options(machine))


@contextmanager
def holding(guest: Runner, *arguments: str) -> Iterator[dict[str, str]]:
    """Yields the hog's report. When the block ends, the hog and all that it made are gone."""
    guest.call(
        "sh", "-c", f"rm -f {_HOG_OUTPUT}; {fragmentation.background_hog(arguments, _HOG_OUTPUT)}"
    )
    lines = guest.call("cat", _HOG_OUTPUT).splitlines()
    report = dict(line.split(" ", 1) for line in lines)
    if "ready" not in report:
        raise HogFailedError(f"the hog failed: {lines[0]}")
    try:
        yield report
    finally:
        if guest.vm.running:
            wait = f"until grep -q ^error {_HOG_OUTPUT}; do sleep 0.2; done"
            guest.call("sh", "-c", f"kill {report['ready']}; {wait}")


def attributed(
    guest: Runner, arguments: Callable[[], Sequence[str]]
) -> tuple[dict[str, str], dict[str, int]]:
    """Returns the hog's report, and that of tlbtrap-unmovable, which has watched the hog.

    The hog's arguments are worked out once the watcher has taken its own unmovable memory.
    """
    require_program("tlbtrap-unmovable")
    watcher = "tlbtrap-unmovable --no-page-owner --output=/run/sources 2>/run/said"
    script = f"{watcher} & echo $! >/run/watcher; wait; touch /run/done"
    guest.call("sh", "-c", f"rm -f /run/said /run/done; ({script}) >/dev/null 2>&1 &")
    guest.call(
        "sh", "-c", "until grep -qs watching /run/said || [ -e /run/done ]; do sleep 1; done"
    )
    with holding(guest, *arguments()) as hog:
        guest.call(
            "sh", "-ec", "kill $(cat /run/watcher); until [ -e /run/done ]; do sleep 1; done"
        )
    return hog, numbers(guest.call("cat", "/run/sources"))


def copy_proc(guest: Runner, folder: Path) -> None:
    """Copies what a scan reads. Python in the guest would be slow, and leave a page cache."""
    for name in ("iomem", "zoneinfo", "meminfo", "contiguitas", "kpageflags"):
        done = guest.vm.run(["cat", f"/proc/{name}"])
        if not done.returncode:
            (folder / name).write_bytes(done.stdout)


def scan(guest: Runner) -> Scan:
    with tempfile.TemporaryDirectory() as folder:
        copy_proc(guest, Path(folder))
        series = Series({}, Path(folder))
        series.add()
    return series.scan()


def allocatable_gigabytes(guest: Runner) -> int:
    pool = POOL / "nr_hugepages"
    return int(guest.call("sh", "-ec", f"echo 8 >{pool}; cat {pool}; echo 0 >{pool}"))


def state(guest: Runner) -> dict[str, int]:
    """Returns node 0's keys of /proc/contiguitas, without their prefix."""
    values = numbers(guest.call("cat", "/proc/contiguitas"))
    return {key.removeprefix("node0."): value for key, value in values.items()}


def wait_until(
    guest: Runner, holds: Callable[[dict[str, int]], bool], seconds: float
) -> dict[str, int]:
    """Returns the last state, whether or not the condition came to hold."""
    deadline = time.monotonic() + seconds
    while not holds(now := state(guest)) and time.monotonic() < deadline:
        time.sleep(1)
    return now
