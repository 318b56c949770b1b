"""`tlbtrap setup`: install the system packages that tlbtrap's jobs need.

This module runs before pip has installed anything, so it may use only the standard library.
"""

import argparse
from collections.abc import Iterable, Sequence

from tlbtrap import host
from tlbtrap.build import source
from tlbtrap.errors import TlbtrapError
from tlbtrap.host import package_manager, unpacking
from tlbtrap.host.distribution import Family, family
from tlbtrap.host.requirements import Requirement
from tlbtrap.terminal.text import printable, suggestion

HELP = "install the system packages that some jobs need, and no service"
EXAMPLES = ("tlbtrap setup", "tlbtrap setup bpf reproduce")

JOBS = {job.word: job for job in host.Job}
LINUX = "linux"
ALL = "all"
FOR_RUN = ("tools", "kernel", LINUX, "vm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "jobs",
        nargs="*",
        metavar="JOB",
        help=f"any of: {', '.join(JOBS)}; `{LINUX}` for its source; or `{ALL}` "
        f"(default: {' '.join(FOR_RUN)}, which `tlbtrap run` needs)",
    )


def main(args: argparse.Namespace) -> int:
    known = [*JOBS, LINUX]
    for word in args.jobs:
        if word not in (*known, ALL):
            raise TlbtrapError(printable(f"there is no job '{word}'{suggestion(word, known)}"), 2)
    words = known if ALL in args.jobs else args.jobs or FOR_RUN
    jobs = [JOBS[word] for word in words if word != LINUX]

    def lacks_linux() -> bool:
        return LINUX in words and not source.local_source()

    if family() is not Family.OTHER:
        _provide(host.missing(*jobs), with_linux=lacks_linux() and source.is_packaged())

    problems = []
    if needs := host.missing(*jobs):
        problems.append(host.describe_missing(needs))
        if family() is Family.FEDORA and any(need.brings_service for need in needs):
            problems.append("set-up leaves packages that hold a service to you")
    if lacks_linux():
        problems.append(f"no Linux source; {source.remedy()}")
    if problems:
        raise TlbtrapError("\ntlbtrap: ".join(problems))
    return 0


def _provide(needs: Sequence[Requirement], with_linux: bool) -> None:
    to_install = _packages(need for need in needs if not need.brings_service)
    to_unpack = _packages(need for need in needs if need.brings_service and family().uses_apt)
    if not (to_install or to_unpack or with_linux):
        return
    package_manager.refresh()
    if with_linux and package_manager.apt_offers(host.LINUX_PACKAGE):
        to_install.append(host.LINUX_PACKAGE)
    if to_install:
        package_manager.install(to_install)
    if to_unpack:
        unpacking.unpack(to_unpack)


def _packages(needs: Iterable[Requirement]) -> list[str]:
    return list(dict.fromkeys(need.package for need in needs))
