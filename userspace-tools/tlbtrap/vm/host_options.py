"""Defines --nested and --shadow, and the options of the KVM host that the guest then runs on."""

import argparse
from dataclasses import dataclass, fields
from typing import Self

from tlbtrap.policies import MAX_HOG_PERCENT, PAGING_POLICIES, THP_MODES
from tlbtrap.vm.errors import VmError

HUGETLB_MIB = {"2M": 2, "1G": 1024}
_PREFIX = "host_"


@dataclass(frozen=True)
class HostOptions:
    memory: str | None = None  # by default, enough to hold the guest in one contiguous run
    paging: str = "default"
    thp: str = "always"
    hugetlb: str | None = None
    fragment: int = 0
    age: bool = False
    ordered_tables: bool = False
    shadow: bool = False
    disclose: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.fragment <= MAX_HOG_PERCENT:
            raise VmError(f"--host-fragment takes a percentage from 0 to {MAX_HOG_PERCENT}", 2)
        if self.hugetlb and self.paging != HostOptions.paging:
            raise VmError("no paging policy places hugetlb pages: leave out --host-paging", 2)
        if self.shadow and self.ordered_tables:
            raise VmError("--shadow has no nested tables: leave out --host-ordered-tables", 2)

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self | None:
        values = {field.name: getattr(args, _PREFIX + field.name, None) for field in fields(cls)}
        given = {name: value for name, value in values.items() if value is not None}
        if args.nested or args.shadow:
            return cls(**given, shadow=args.shadow, disclose=not args.shadow)
        if given:
            raise VmError(f"--host-{min(given).replace('_', '-')} needs --nested", status=2)
        return None


def add_host_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("virtualization options")
    group.add_argument(
        "--nested",
        action="store_true",
        help="run in a KVM guest of our kernel, which is told its host addresses",
    )
    group.add_argument(
        "--shadow", action="store_true", help="likewise, under shadow paging, in one dimension"
    )
    group.add_argument(
        "--host-paging",
        choices=PAGING_POLICIES,
        metavar="POLICY",
        help="the host's paging policy for the guest's memory, as --paging",
    )
    group.add_argument(
        "--host-thp", choices=THP_MODES, help="the host's transparent huge pages (default always)"
    )
    group.add_argument(
        "--host-hugetlb",
        type=str.upper,
        choices=HUGETLB_MIB,
        help="back the guest with hugetlb pages of this size",
    )
    group.add_argument(
        "--host-fragment",
        type=int,
        metavar="PERCENT",
        help="have a hog hold this much of the host's free memory",
    )
    group.add_argument(
        "--host-age",
        action="store_true",
        default=None,
        help="first put the host's free lists in random order",
    )
    group.add_argument(
        "--host-ordered-tables",
        action="store_true",
        default=None,
        help="keep the nested page tables in order, and the guest's own contiguous, for ASAP",
    )
    group.add_argument(
        "--host-memory", metavar="SIZE", help="the host's memory (default: the guest's and 6G)"
    )
