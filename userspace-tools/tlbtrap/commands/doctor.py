"""`tlbtrap doctor`: check that this machine has what tlbtrap needs, and name each remedy.

The checks use temporary folders, and fetch and install nothing.
"""

import argparse
import os
import platform
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache_dir, patching, source, tools
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import scheduler
from tlbtrap.host import trials
from tlbtrap.host.requirements import shortfall
from tlbtrap.vm import VmOptions, qemu
from tlbtrap.vm.options import mebibytes

HELP = "try what tlbtrap needs of this machine, and give the remedy for each failure"
EXAMPLES = ("tlbtrap doctor",)

GIB = 1 << 30
# The first build needs room for the unpacked source and one kernel's objects. Later
# builds add only their results.
FIRST_BUILD_BYTES = 3 * GIB
LATER_BUILD_BYTES = GIB // 2
# Enough to link the kernel, or to run a VM of 512M.
LEAST_MEMORY_BYTES = GIB

# `tlbtrap run` needs these of our programs, and no others.
PROGRAMS_FOR_RUN = ("tlbtrap-agent", "tlbtrap-measure", "tlbtrap-spec")
# Jobs that are only checked for their packages. The jobs not listed here have a check of their own,
# or serve only a checkout's make targets.
FURTHER_JOBS = (host.Job.DEMO, host.Job.AGILE, host.Job.VALIDATE, host.Job.REPRODUCE, host.Job.DEB)
SUBJECT_WIDTH = 29


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def main(args: argparse.Namespace) -> int:
    always = [
        _show("cache", _cache),
        _show("free disk", _disk),
        _show("free memory", _memory),
        _show(host.Job.TOOLS.value, _tools),
    ]
    disabled = _disabled_programs()
    for name, reason in disabled.items():
        _print(name, False, reason)
    always.append(disabled.keys().isdisjoint(PROGRAMS_FOR_RUN))
    for_vm = [
        _show(host.Job.KERNEL.value, partial(_packages, host.Job.KERNEL)),
        _show("patch Linux", _patches),
        _show(host.Job.VM.value, _vm),
    ]
    in_place = _show("trap in place", _in_place)
    for job in FURTHER_JOBS:
        _show(job.value, partial(_packages, job))

    if all(always) and (in_place or all(for_vm)):
        print(f"\n`tlbtrap run` will run programs {'in place' if in_place else 'in the VM'}.")
        return 0
    print("\n`tlbtrap run` cannot work yet. `tlbtrap setup` installs any packages that it lacks.")
    return 1


def _show(subject: str, check: Callable[[], str]) -> bool:
    try:
        passed, detail = True, check()
    except (TlbtrapError, OSError) as error:
        passed, detail = False, str(error)
    _print(subject, passed, detail)
    return passed


def _print(subject: str, passed: bool, detail: str) -> None:
    print(f"{subject:<{SUBJECT_WIDTH}}{'yes' if passed else 'no':<5}{detail}".rstrip(), flush=True)


def _gib(size: int) -> str:
    return f"{size / GIB:.1f} GiB"


def _packages(job: host.Job) -> str:
    if lacking := shortfall(job):
        raise TlbtrapError(lacking)
    return ""


def _nearest_to_cache() -> Path:
    folder = cache_dir()
    return next(path for path in (folder, *folder.parents) if os.path.exists(path))


def _cache() -> str:
    nearest = _nearest_to_cache()
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise TlbtrapError(f"cannot write to {cache_dir()}; set TLBTRAP_CACHE to another folder")
    return str(cache_dir())


def _disk() -> str:
    free = shutil.disk_usage(_nearest_to_cache()).free
    has_built = any(cache_dir().glob("results/kernel-*/*"))
    needed = LATER_BUILD_BYTES if has_built else FIRST_BUILD_BYTES
    if free < needed:
        raise TlbtrapError(
            f"{_gib(free)}, and a build takes {_gib(needed)}; "
            "free some, or set TLBTRAP_CACHE to a folder on another disk"
        )
    return _gib(free)


def _memory() -> str:
    free = host.available_bytes()
    if free < LEAST_MEMORY_BYTES:
        raise TlbtrapError(
            f"{_gib(free)}, and a build or a small VM takes {_gib(LEAST_MEMORY_BYTES)}; "
            "close other programs, or add memory"
        )
    room_mib = (free >> 20) - scheduler.OVERHEAD_MIB
    if room_mib < mebibytes(VmOptions.memory):
        return (
            f"{_gib(free)}; a VM takes up to {VmOptions.memory} by default, "
            f"so give large programs at most --memory {room_mib}M"
        )
    return _gib(free)


def _tools() -> str:
    if platform.machine() != "x86_64":
        raise TlbtrapError(f"this is {platform.machine()}; use an x86_64 machine")
    _packages(host.Job.TOOLS)
    trials.link_static_program()
    return "a static program links"


def _disabled_programs() -> dict[str, str]:
    """Returns the programs that the present build lacks, or that a first build would leave out."""
    try:
        if built := tools.built_tools():
            return tools.disabled(built)
    except TlbtrapError:
        pass  # the check of the cache has already reported this error
    lacking = shortfall(host.Job.BPF)
    return dict.fromkeys(tools.BPF_PROGRAMS, lacking) if lacking else {}


def _patches() -> str:
    if source.local_source():
        return patching.try_series()
    if not source.is_packaged():
        raise TlbtrapError(f"no Linux source; {source.remedy()}")
    return f"not tried, as the first build has yet to download Debian's {host.LINUX_PACKAGE}"


def _vm() -> str:
    _packages(host.Job.VM)
    host.virtme_run()
    trials.start_qemu(host.accelerator())
    obstacle = host.kvm_obstacle()
    mode = f"emulated (tcg), because {obstacle}" if obstacle else "with kvm"
    return f"QEMU {qemu.version().partition(' ')[0]} starts, {mode}"


def _in_place() -> str:
    if not host.TRAP_INTERFACE.exists():
        raise TlbtrapError(
            f"{host.TRAP_INTERFACE} is absent; it takes the patched kernel and tlbtrap.ko"
        )
    return f"{host.TRAP_INTERFACE} is present"
