"""The same loads on each of the three machines."""

import math
from collections.abc import Iterator
from itertools import product

from parts import Rows
from tlbtrap.analysis.scan.vocabulary import HUGE
from tlbtrap.experiments.lab import confinement
from tlbtrap.experiments.lab.aged import set_thp
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.terminal import ui
from tlbtrap.terminal.units import format_size
from tlbtrap.workloads import suite

SETTLE_SECONDS = 60
WORKLOADS = {"gups": 200_000, "pagerank": 20_000, "xslookup": 8_000}
SIZE, TLB = 1 << 30, f"broadwell:scale={1 / 128}"


def after_fragmentation() -> Iterator[Rows]:
    blocks = [["fragmented", "machine", "unmovable pages", "2 MiB", "32 MiB", "1 GiB"]]
    blocks[0] += ["1 GiB pages: by the scan", "allocated"]
    hardware = [["fragmented", "machine", "in unmovable blocks", "free in those", "packed"]]
    for extent, machine in product(("fully", "partly"), confinement.MACHINES):
        partial = ["--partial"] * (extent == "partly")
        with ui.progress(f"{machine}, {extent} fragmented"), confinement.boot(machine) as guest:
            try:
                with confinement.holding(guest, *confinement.FULL, *partial) as hog:
                    figures, allocated = (
                        confinement.scan(guest).figures,
                        confinement.allocatable_gigabytes(guest),
                    )
            except confinement.HogFailedError:
                blocks.append([extent, machine, f"the load {_failure(guest)}", *"-" * 5])
                continue
        row = [extent, machine, f"{int(hog['unmovable_pages']) / figures['pages.all']:.1%}"]
        for size in ("2M", "32M", "1G"):
            row.append(f"{figures[f'{size}.unmovable_or_unknown'] / figures[f'{size}.all']:.1%}")
        blocks.append([*row, str(figures["1G.obtainable"]), str(allocated)])

        blocked = figures["2M.unmovable_or_unknown"] * HUGE
        packed = math.ceil(figures["blocked.kernel_pages"] / HUGE) * HUGE
        free = f"{figures['blocked.free_pages'] / blocked:.1%}"
        hardware.append([extent, machine, format_size(blocked), free, format_size(packed)])
    yield blocks
    yield hardware


def _failure(guest: Runner) -> str:
    return "was OOM-killed" if "Out of memory" in guest.call("dmesg") else "failed"


def through_a_burst() -> Iterator[Rows]:
    rows = [["machine", "the demand", "region: before", "at the peak", "after", "spilled pages"]]
    rows[0] += ["1 GiB pages at the peak", "after"]
    for machine in confinement.MACHINES:
        with ui.progress(machine), confinement.boot(machine) as guest:
            rows.append([machine, *_burst(guest, machine == "Contiguitas")])
    yield rows


def _burst(guest: Runner, has_region: bool) -> list[str]:
    def state() -> dict[str, int]:
        return confinement.state(guest) if has_region else {}

    before, peak, outcome, at_peak = state(), {}, "was met", "-"
    try:
        with confinement.holding(guest, *confinement.BURST):
            peak, at_peak = state(), str(confinement.allocatable_gigabytes(guest))
    except confinement.HogFailedError:
        outcome = _failure(guest)
    sizes, spilled = ["-"] * 3, "-"
    if peak:
        first = before["unmovable.pages"]
        after = confinement.wait_until(
            guest, lambda now: now["unmovable.pages"] <= first, SETTLE_SECONDS
        )
        sizes = [format_size(one["unmovable.pages"]) for one in (before, peak, after)]
        spilled = str(after["unmovable.spilled_pages"] + after["movable.spilled_pages"])
    return [outcome, *sizes, spilled, at_peak, str(confinement.allocatable_gigabytes(guest))]


def with_ca_paging() -> Iterator[Rows]:
    rows = [["machine", "paging", "workload", "in huge pages", "mappings for 99%", "walks", "SpOT"]]
    for machine in ("stock", "Contiguitas"):
        with (
            ui.progress(machine),
            confinement.boot(machine) as guest,
            confinement.holding(guest, *confinement.FULL),
        ):
            set_thp(guest, "always")
            for paging, name in product(("default", "ca"), WORKLOADS):
                counts = trapped(guest, paging, name)
                walks = counts["tlb.walks"]
                huge = counts["footprint.huge_pages"] / counts["footprint.pages"]
                figures = f"{huge:.1%}", f"{counts['footprint.mappings_99']:,}", f"{walks:,}"
                rows.append(
                    [machine, paging, name, *figures, f"{counts['spot.correct'] / walks:.1%}"]
                )
    yield rows


def trapped(guest: Runner, paging: str, name: str) -> dict[str, int]:
    """On aged memory, without its initialization."""
    guest.call("tlbtrap-fragment", "--age")
    command = *suite.plan(name, SIZE, work=WORKLOADS[name]).command, "--start"
    options = f"--paging={paging}", f"--tlb={TLB}", "--stopped"
    return guest.trapped(command, *options).counters
