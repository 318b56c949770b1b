"""The VM options that several verbs share."""

import argparse
import re
from dataclasses import asdict, dataclass
from typing import Any, NoReturn, Self

from tlbtrap.vm.balloon import BLOCK_MIB
from tlbtrap.vm.errors import VmError
from tlbtrap.vm.host_options import HUGETLB_MIB, HostOptions, add_host_arguments

MEMORY_MIN_MIB = 256
MEMORY_MAX_MIB = 512 * 1024  # QEMU's default CPU has 40 physical address bits
CPUS_MAX = 64  # CONFIG_NR_CPUS
TIMEOUT_MAX_SECONDS = 30 * 24 * 3600
BOOT_ARGS_MAX_BYTES = 1000  # x86 takes 2,048 bytes, and virtme-ng and tlbtrap need the rest

# The host's default memory beyond the guest's. Its first 4 GiB are in other zones, and it needs
# some memory for itself.
HOST_EXTRA_MIB = 6 * 1024
HOST_LEAST_EXTRA_MIB = 512

_MEMORY_RANGE = f"{MEMORY_MIN_MIB}M to {MEMORY_MAX_MIB // 1024}G"


def mebibytes(size: str) -> int:
    """Returns a size such as 512M or 4G in MiB, or 0 if the text is not a size."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})([MmGg])", size)
    return int(match[1]) * (1024 if match[2] in "Gg" else 1) if match else 0


@dataclass(frozen=True)
class VmOptions:
    memory: str = "4G"
    cpus: int = 2
    boot_args: tuple[str, ...] = ()
    qemu_cpu: str | None = None
    debug_kernel: bool = False
    timeout: float | None = None  # seconds for each command
    self_balloon: str | None = None
    reclaim_io_gap: bool = False
    host: HostOptions | None = None  # for a NestedVm

    def __post_init__(self) -> None:
        if not MEMORY_MIN_MIB <= mebibytes(self.memory) <= MEMORY_MAX_MIB:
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
        if self.self_balloon is not None:
            size = mebibytes(self.self_balloon)
            if not 0 < size < mebibytes(self.memory) or size % BLOCK_MIB:
                expected = f"a multiple of {BLOCK_MIB}M, below --memory"
                _refuse("--self-balloon", self.self_balloon, expected)
        if self.host:
            self._check_host(self.host)

    def _check_host(self, host: HostOptions) -> None:
        least = mebibytes(self.memory) + HOST_LEAST_EXTRA_MIB
        if least > MEMORY_MAX_MIB:
            _refuse("--memory", self.memory, "512M less than the 512G that its host can have")
        if host.memory is not None and not least <= mebibytes(host.memory) <= MEMORY_MAX_MIB:
            _refuse("--host-memory", host.memory, f"from {least}M, to hold the guest, up to 512G")
        if host.hugetlb and mebibytes(self.memory) % HUGETLB_MIB[host.hugetlb]:
            _refuse("--memory", self.memory, f"whole pages of --host-hugetlb {host.hugetlb}")

    def host_memory(self) -> str:
        enough = min(mebibytes(self.memory) + HOST_EXTRA_MIB, MEMORY_MAX_MIB)
        return (self.host and self.host.memory) or f"{enough}M"

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        return cls(
            memory=args.memory,
            cpus=args.cpus,
            boot_args=tuple(args.boot_args),
            qemu_cpu=args.qemu_cpu,
            debug_kernel=args.debug_kernel,
            timeout=args.timeout,
            self_balloon=args.self_balloon,
            reclaim_io_gap=args.reclaim_io_gap,
            host=HostOptions.from_args(args),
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
        "--qemu-cpu",
        metavar="SPEC",
        help="QEMU's -cpu (default: host under KVM, and max without fast strings under TCG)",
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
    group.add_argument(
        "--self-balloon",
        metavar="SIZE",
        help="before the command, trade this much free memory for as much in one new run",
    )
    group.add_argument(
        "--reclaim-io-gap",
        action="store_true",
        help="put all but 256M of the memory above 4G, where one segment can cover it",
    )
    add_host_arguments(parser)


def _refuse(option: str, value: object, expected: str) -> NoReturn:
    raise VmError(f"bad {option} {value!r}: expected {expected}", status=2)
