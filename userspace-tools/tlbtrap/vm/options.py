"""The VM options that several verbs share."""

import argparse
import re
from dataclasses import asdict, dataclass
from typing import Any, NoReturn, Self

from tlbtrap.vm.errors import VmError

MEMORY_MIN_MIB = 256
MEMORY_MAX_MIB = 512 * 1024  # QEMU's default CPU has 40 physical address bits
CPUS_MAX = 64  # CONFIG_NR_CPUS
TIMEOUT_MAX_SECONDS = 30 * 24 * 3600
BOOT_ARGS_MAX_BYTES = 1000  # x86 takes 2,048, and virtme-ng and tlbtrap need the rest

_MEMORY_RANGE = f"{MEMORY_MIN_MIB}M to {MEMORY_MAX_MIB // 1024}G"


@dataclass(frozen=True)
class VmOptions:
    memory: str = "4G"
    cpus: int = 2
    boot_args: tuple[str, ...] = ()
    qemu_cpu: str | None = None
    debug_kernel: bool = False
    timeout: float | None = None  # seconds for each command

    def __post_init__(self) -> None:
        size = re.fullmatch(r"([1-9][0-9]{0,8})([MmGg])", self.memory)
        mib = int(size[1]) * (1024 if size[2] in "Gg" else 1) if size else 0
        if not MEMORY_MIN_MIB <= mib <= MEMORY_MAX_MIB:
            _refuse("--memory", self.memory, f"a whole number of M or G, from {_MEMORY_RANGE}")
        if not 1 <= self.cpus <= CPUS_MAX:
            _refuse("--cpus", self.cpus, f"a number from 1 to {CPUS_MAX}")
        for arg in self.boot_args:
            if not re.fullmatch(r"[!#-~]+", arg) or arg == "--":
                _refuse("--boot-arg", arg, "one kernel parameter in ASCII, with no space or quote")
        if len(" ".join(self.boot_args)) > BOOT_ARGS_MAX_BYTES:
            raise VmError(f"--boot-arg: at most {BOOT_ARGS_MAX_BYTES} bytes fit in all", status=2)
        if self.qemu_cpu is not None and not re.fullmatch(r"\w[!-~]*", self.qemu_cpu):
            _refuse("--qemu-cpu", self.qemu_cpu, "a QEMU CPU model, such as max,la57=off")
        if self.timeout is not None and not 0 < self.timeout <= TIMEOUT_MAX_SECONDS:
            _refuse("--timeout", self.timeout, f"seconds, above 0 and up to {TIMEOUT_MAX_SECONDS}")

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        return cls(
            memory=args.memory,
            cpus=args.cpus,
            boot_args=tuple(args.boot_args),
            qemu_cpu=args.qemu_cpu,
            debug_kernel=args.debug_kernel,
            timeout=args.timeout,
        )

    def describe(self) -> dict[str, Any]:
        return asdict(self) | {"boot_args": list(self.boot_args)}


def add_vm_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("VM options")
    group.add_argument(
        "--memory",
        default=VmOptions.memory,
        metavar="SIZE",
        help=f"the guest's memory, {_MEMORY_RANGE} (default %(default)s)",
    )
    group.add_argument(
        "--cpus",
        type=int,
        default=VmOptions.cpus,
        metavar="N",
        help=f"the guest's processors, 1 to {CPUS_MAX} (default %(default)s)",
    )
    group.add_argument(
        "--boot-arg",
        dest="boot_args",
        action="append",
        default=[],
        metavar="ARG",
        help="one more kernel parameter, which overrides tlbtrap's own; repeatable",
    )
    group.add_argument(
        "--qemu-cpu", metavar="SPEC", help="QEMU's -cpu (default max, or host under KVM)"
    )
    group.add_argument(
        "--debug-kernel", action="store_true", help="boot the kernel with lockdep and VM checks"
    )
    group.add_argument(
        "--timeout",
        type=float,
        metavar="S",
        help="fail if the command takes over S seconds, not counting the build and the boot "
        "(at most 30 days; default no limit)",
    )


def _refuse(option: str, value: object, expected: str) -> NoReturn:
    raise VmError(f"bad {option} {value!r}: expected {expected}", status=2)
