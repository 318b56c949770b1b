"""A guest in which workloads run one after another on aged memory, with pagemap sampled."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from tlbtrap.contiguity import survey
from tlbtrap.contiguity.survey import Survey
from tlbtrap.experiments.lab.runner import Runner, booted
from tlbtrap.measure.thp import ZERO_PAGE_SWITCH
from tlbtrap.policies import THP_SWITCH
from tlbtrap.storage.key_values import numbers
from tlbtrap.terminal import ui
from tlbtrap.vm import HostOptions, VmOptions
from tlbtrap.workloads import suite

# With ERMS, Linux clears pages by bytes, and TCG loops over each byte.
OPTIONS = VmOptions(qemu_cpu="max,erms=off", timeout=6 * 3600)


class Case(NamedTuple):
    plan: suite.Plan
    paging: str
    thp: str = "always"
    copies: int = 1  # how many run at once
    beside: str = ""  # a shell command that loops meanwhile, under the default policy


def options_for(memory: str, host: HostOptions | None = None) -> VmOptions:
    cpu = f"{OPTIONS.qemu_cpu},la57=off" if host else OPTIONS.qemu_cpu
    return replace(OPTIONS, memory=memory, host=host, qemu_cpu=cpu)


@contextmanager
def boot(options: VmOptions, *, counting: bool = False) -> Iterator[Runner]:
    with booted(options, counting=counting) as guest:
        # With the huge zero page, memory that is read before it is written never gets huge
        # pages. On the CA paging paper's kernel, such memory did get them.
        guest.call("sh", "-c", f"echo 0 >{ZERO_PAGE_SWITCH}")
        yield guest


def set_thp(guest: Runner, mode: str) -> None:
    guest.call("sh", "-c", f"echo {mode} >{THP_SWITCH}")


def set_policy(guest: Runner, policy: str) -> None:
    guest.call("sh", "-c", f"echo {policy} >/proc/sys/vm/paging_policy")


def run(guest: Runner, cases: Sequence[Case], hog_percent: int) -> list[list[Survey]]:
    """Returns a survey of each copy of each case.

    One guest and one hog serve all the cases, so that each policy meets the same holes.
    """
    hog = ["tlbtrap-fragment", f"--percent={hog_percent}", "--output=/dev/null", "--"]
    script: list[str] = []
    for number, case in enumerate(cases):
        case.plan.write_inputs(guest.vm.cwd)
        script += _lines(case, f"/run/survey-{number}")
    with ui.progress(f"Running {len(cases)} cases"):
        guest.call(*hog, "sh", "-ec", "\n".join(script))
    return [
        [survey.parse(guest.call("cat", f"/run/survey-{n}-{c}")) for c in range(case.copies)]
        for n, case in enumerate(cases)
    ]


def faults(guest: Runner, paging: str, workload: str, size: int) -> dict[str, int]:
    """Returns the figures that tlbtrap-faults gives for the workload."""
    tool = ["tlbtrap-faults", f"--paging={paging}", "--output=/run/faults"]
    # The clock jumps while a fault waits for the host's files, so a small run reads them in.
    for one in (suite.MIB, size):
        guest.plain([*tool, "--", *suite.plan(workload, one).command])
    return numbers(guest.call("cat", "/run/faults"))


def _lines(case: Case, output: str) -> Iterator[str]:
    yield f"echo {case.thp} >{THP_SWITCH}; tlbtrap-fragment --age >/dev/null"
    if case.beside:
        yield f"touch /run/go; while [ -e /run/go ]; do {case.beside}; done >/dev/null &"
    # A server makes too many system calls to be stopped at each.
    sampler = ["tlbtrap-contiguity", "--bloat-pages=0", *["--no-stops"] * bool(case.plan.server)]
    for copy in range(case.copies):
        options = [f"--paging={case.paging}", f"--output={output}-{copy}"]
        command = shlex.join([*sampler, *options, "--", *case.plan.command])
        yield f"{command} >/dev/null & pid{copy}=$!"
    yield from (f"wait $pid{copy}" for copy in range(case.copies))
    yield "rm -f /run/go; wait"
