"""The two kinds of guest: one that is timed, and one whose clock counts instructions."""

from contextlib import AbstractContextManager

from tlbtrap.build import Kernel
from tlbtrap.experiments.lab.runner import Runner, booted
from tlbtrap.vm import HostOptions, VmOptions

COMMAND_TIMEOUT_SECONDS = 1800


def boot(
    *,
    counting: bool = False,
    kernel: Kernel | None = None,
    host: HostOptions | None = None,
    boot_args: tuple[str, ...] = (),
    qemu_cpu: str | None = None,
) -> AbstractContextManager[Runner]:
    """A fresh guest, so that a part's figures do not depend on the parts before it."""
    options = VmOptions(
        timeout=COMMAND_TIMEOUT_SECONDS, host=host, boot_args=boot_args, qemu_cpu=qemu_cpu
    )
    return booted(options, counting=counting, kernel=kernel)


def label(guest: Runner) -> str:
    if guest.vm.count_instructions:
        return "guest instructions"
    emulated = guest.vm.provenance["accelerator"] == "tcg"
    return "timed under emulation" if emulated else "timed under KVM"


def clock_unit(guest: Runner) -> str:
    """Of the guest's own clock. The label says so where that counts instructions."""
    return "" if guest.vm.count_instructions else "ns"
