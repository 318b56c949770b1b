"""Finds out what this machine offers, and whether it has what tlbtrap needs.

Set-up imports this package before anything is installed, so it may use only the standard library.
"""

import os
import re
import sys
from pathlib import Path
from typing import Literal

from tlbtrap.errors import TlbtrapError
from tlbtrap.host.programs import find_program, search_path
from tlbtrap.host.requirements import (
    BINUTILS,
    GIT,
    PERF,
    QEMU,
    Job,
    describe_missing,
    missing,
    require,
)

__all__ = [
    "BINUTILS",
    "GIT",
    "PERF",
    "QEMU",
    "Job",
    "describe_missing",
    "find_program",
    "missing",
    "require",
    "search_path",
]

CPUINFO = Path("/proc/cpuinfo")
KVM_DEVICE = Path("/dev/kvm")
MODULES = Path("/sys/module")
TRAP_INTERFACE = Path("/proc/tlbtrap")

# The model name of a CPU that QEMU's TCG emulates contains this text.
TCG_MODEL = "QEMU TCG"

LINUX_SERIES = "6.12"
LINUX_PACKAGE = f"linux-source-{LINUX_SERIES}"
LINUX_TARBALL = Path(f"/usr/src/{LINUX_PACKAGE}.tar.xz")

Accelerator = Literal["kvm", "tcg"]


def available_bytes(proc: Path = Path("/proc")) -> int:
    found = re.search(r"^MemAvailable: +(\d+)", (proc / "meminfo").read_text(), re.MULTILINE)
    return int(found[1]) << 10 if found else 0


def qemu() -> Path:
    if found := find_program(QEMU.evidence):
        return found
    raise TlbtrapError(f"QEMU is missing: {describe_missing([QEMU])}")


def virtme_run() -> Path:
    if found := find_program("virtme-run"):
        return found
    raise TlbtrapError(f"virtme-run not found; run: {sys.executable} -m pip install virtme-ng")


def kvm_uses_shadow_paging() -> bool:
    """Whether KVM has EPT or NPT turned off.

    Both switches are read: the other maker's exists too, and is on, if its code is built in.
    """
    switches = MODULES / "kvm_intel/parameters/ept", MODULES / "kvm_amd/parameters/npt"
    return any(path.exists() and path.read_text().strip() in ("N", "0") for path in switches)


def accelerator() -> Accelerator:
    return "tcg" if kvm_obstacle() else "kvm"


def kvm_obstacle() -> str | None:
    """Returns why the VM cannot use KVM, or None if it can."""
    cpuinfo = CPUINFO.read_text()
    # The device can exist without hardware support behind it, so the CPU is asked first.
    if not re.search(r"^flags\s*:.*\b(vmx|svm)\b", cpuinfo, re.MULTILINE):
        return "the CPU shows neither vmx nor svm"
    if not KVM_DEVICE.exists():
        return f"{KVM_DEVICE} does not exist; load kvm_intel or kvm_amd"
    if not os.access(KVM_DEVICE, os.R_OK | os.W_OK):
        return f"no access to {KVM_DEVICE}; run: sudo usermod -aG kvm $USER"
    return None
