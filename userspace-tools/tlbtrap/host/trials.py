"""Tries what the machine must be able to do. A failed trial raises an error with the remedy."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.host.distribution import install_advice
from tlbtrap.host.requirements import GCC, STATIC_LIBC
from tlbtrap.terminal.text import printable

TIMEOUT_SECONDS = 60

# This program uses the parts of the C library that our programs use, including threads and libm.
STATIC_PROGRAM = """\
#include <math.h>
#include <pthread.h>
int main(int count, char **words) { return !pthread_self() || cbrt(count) != 1; }
"""

# QEMU's arguments for each device of the test VM, by the words that an error message uses for it.
QEMU_FEATURES = {
    "9p, by which the VM gets its files": (
        *("-fsdev", "local,id=files,path=.,security_model=none,readonly=on,multidevs=remap"),
        *("-device", "virtio-9p-pci,fsdev=files,mount_tag=files"),
    ),
    "virtio-serial, by which the VM gets its commands": (
        *("-chardev", "null,id=port", "-device", "virtio-serial-pci"),
        *("-device", "virtserialport,chardev=port"),
    ),
    "the i6300esb watchdog": ("-device", "i6300esb"),
}


def link_static_program() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.c").write_text(STATIC_PROGRAM)
        link = ["cc", "-static", "-pthread", "-o", "trial", "trial.c", "-lm"]
        if complaint := _failure(link, folder):
            advice = install_advice([GCC.package, STATIC_LIBC.package])
            raise TlbtrapError(f"cannot link a static program ({complaint}); {advice}")


def start_qemu(accelerator: host.Accelerator) -> None:
    """Start the test VM's machine with each of its devices, stopped before any instruction."""
    qemu = host.qemu()
    machine = [
        *(str(qemu), "-machine", "q35", "-cpu", "max", "-m", "256M", "-S", "-nodefaults"),
        *("-display", "none", "-monitor", "stdio"),
    ]
    replacement = f"put another first on PATH, or {install_advice([host.QEMU.package])}"
    with tempfile.TemporaryDirectory() as folder:

        def failure(*arguments: str) -> str | None:
            return _failure([*machine, *arguments], folder, "quit\n")

        if complaint := failure("-accel", "tcg"):
            raise TlbtrapError(f"{qemu} cannot start a q35 machine ({complaint}); {replacement}")
        for feature, arguments in QEMU_FEATURES.items():
            if complaint := failure("-accel", "tcg", *arguments):
                raise TlbtrapError(f"{qemu} lacks {feature} ({complaint}); {replacement}")
        if accelerator == "kvm" and (complaint := failure("-accel", "kvm")):
            raise TlbtrapError(
                f"{qemu} cannot use KVM ({complaint}); stop any other hypervisor, "
                f"or give up your access to {host.KVM_DEVICE}, and the VM will be emulated"
            )


def _failure(command: Sequence[str], folder: str, text: str = "") -> str | None:
    """Run a command, and return its first error message, or None if it succeeds."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=text,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {TIMEOUT_SECONDS} seconds"
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    if not done.returncode:
        return None
    lines = [line for line in done.stderr.splitlines() if line and ": warning: " not in line]
    return printable(lines[0]) if lines else f"status {done.returncode}"
