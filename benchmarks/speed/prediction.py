"""Whether trapped walks and a timed cost predict a run's time on this machine's hardware."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from speed import guests
from speed.figures import Figure, within
from tlbtrap import pages
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.measure.machines import GuestMachine, tools_folder
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.terminal import ui
from tlbtrap.timing import Timing, cost, processor, summary, trapped, untrapped
from tlbtrap.timing.record import Run, Trapped, WarmUp

# Far beyond the TLB's reach with 4K pages and within it with THP; and 128 accesses to a page,
# which is enough to tell walks from faults.
WORKLOADS = {
    "gups": ["--size=512M", "--updates=16M"],
    "chase": ["--size=512M", "--steps=16M"],
}
ROUNDS = 10

CALIBRATION = {pages.BASE: "0%", pages.HUGE: "100%"}
SHARES = {f"{percent}%": percent for percent in (0, 25, 50, 75, 100)}
# Room for the program's code and stack, and for one huge page of the 256.
SHARE_TOLERANCE = 0.01


class OnHost(NamedTuple):
    """Each by the names of SHARES."""

    warm_ups: dict[str, WarmUp]
    runs: dict[str, list[Run]]


def against_the_clock() -> Iterator[Figure]:
    processor.refuse_emulation()
    # All the timing comes first, so that the machine need be quiet only at the start.
    on_host = {workload: _on_host(workload) for workload in WORKLOADS}
    for workload in WORKLOADS:
        yield from _predictions(workload, on_host[workload])


def _cases(workload: str, program: str) -> dict[str, untrapped.Case]:
    return {
        name: untrapped.Case(
            [program, *WORKLOADS[workload], f"--huge-percent={percent}"],
            pages.HUGE if percent else pages.BASE,
        )
        for name, percent in SHARES.items()
    }


def _on_host(workload: str) -> OnHost:
    cases = _cases(workload, str(tools_folder() / workload))
    warm_ups = {name: untrapped.warm_up(case) for name, case in cases.items()}
    check_shares("on the host", warm_ups)
    runs = _time(cases)
    for name in cases:
        cost.check_faults(name, warm_ups[name], runs[name], warm_ups["0%"].minor_faults)
    return OnHost(warm_ups, runs)


def _predictions(workload: str, on_host: OnHost) -> Iterator[Figure]:
    warm_ups, runs = on_host
    counts = _trap(workload)
    check_shares("when trapped", counts)

    calibration = Timing(
        command=[workload, *WORKLOADS[workload]],
        cpu=processor.model(),
        mhz=processor.nominal_mhz(),
        thp_mode=thp.system_mode(),
        provenance={},
        warm_ups={label: warm_ups[name] for label, name in CALIBRATION.items()},
        runs={label: runs[name] for label, name in CALIBRATION.items()},
        trapped={label: counts[name] for label, name in CALIBRATION.items()},
    )
    for name in SHARES:
        timed = cost.estimate([run.user_s for run in runs[name]])
        ui.say(
            f"  {workload}, {name} THP: {timed.mean:.3f} +/- {timed.margin:.3f} s (timed), "
            f"{counts[name].walks:,} walks (modelled)"
        )
    ui.say(f"  {summary.describe(cost.walk_cost(calibration))}")
    for name in SHARES:
        if name not in CALIBRATION.values():
            yield figure(f"{workload}, {name} THP", calibration, counts[name].walks, runs[name])


def figure(name: str, calibration: Timing, walks: int, runs: Sequence[Run]) -> Figure:
    """Means are compared, since the calibration is made of means."""
    more_walks = walks - calibration.walks[pages.HUGE]
    predicted = calibration.seconds(pages.HUGE) + more_walks * cost.walk_cost(calibration).ns / 1e9
    timed = cost.estimate([run.user_s for run in runs]).mean
    label = "modelled against timed on the host"
    return Figure(f"predicted / timed, {name}", within(0.05), label, [predicted], [timed], "s")


def check_shares(where: str, runs: Mapping[str, WarmUp | Trapped]) -> None:
    for name, run in runs.items():
        if abs(run.huge_share - SHARES[name] / 100) > SHARE_TOLERANCE:
            raise TlbtrapError(
                f"wanted {name} of the memory in huge pages, but {run.huge_share:.1%} was {where} "
                f"(the host's THP mode is {thp.system_mode()})"
            )


def _time(cases: Mapping[str, untrapped.Case]) -> dict[str, list[Run]]:
    start, busy_before = time.monotonic(), _busy_seconds()
    runs = untrapped.time_rounds(cases, ROUNDS)
    own = sum(run.user_s + run.system_s for each in runs.values() for run in each)
    others = max(0, _busy_seconds() - busy_before - own) / (time.monotonic() - start)
    ui.say(f"  Other work took {others:.0%} of one CPU meanwhile (measured)")
    return runs


def _busy_seconds() -> float:
    """Of all CPUs since the boot, with what a hypervisor took from them."""
    user, nice, system, _idle, _waiting, *interrupts_and_stolen = map(
        int, Path("/proc/stat").read_text().split()[1:9]
    )
    return (user + nice + system + sum(interrupts_and_stolen)) / os.sysconf("SC_CLK_TCK")


def _trap(workload: str) -> dict[str, Trapped]:
    # The precise engine would also trap the huge pages' L1 misses, and take twice as long.
    request = Request.resolve(RunOptions(models=["none"], engine="fast", thp=thp.system_mode()))
    counts = {}
    with guests.boot() as guest, ui.progress(f"Trapping {workload}") as progress:
        for name, case in _cases(workload, workload).items():
            progress.update(f"{name} THP")
            measured = trapped.measure(GuestMachine(guest.vm), case.command, case.pages, request)
            counts[name] = trapped.summary(measured)
            cost.check_whole(name, counts[name])
    return counts
