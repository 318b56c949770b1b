"""`tlbtrap time`: find a page walk's cost by timing a command with and without huge pages."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tlbtrap import host
from tlbtrap.commands import _files, _running
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement, thp
from tlbtrap.measure.machines import Machine, open_machine, path_as_in_the_vm
from tlbtrap.measure.request import Request
from tlbtrap.options.run import RunOptions
from tlbtrap.results import result
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import ui
from tlbtrap.timing import cost, file, processor, summary, trapped, untrapped
from tlbtrap.timing.record import LEAST_RUNS, MOST_RUNS, SIDES, Timing, Trapped
from tlbtrap.vm import VmOptions, guest
from tlbtrap.vm.options import mebibytes

HELP = "time a command with and without huge pages, to find what a page walk costs"
EXAMPLES = ("tlbtrap time -o out/time -- ./program",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--runs N] [VM, OS and TRAP OPTIONS] -o DIR -- CMD..."
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help=f"the folder for {file.FILE_NAME} and two results, which are never overwritten",
    )
    parser.add_argument(
        "--runs",
        type=int,
        default=10,
        metavar="N",
        help=f"timed runs with each page size, {LEAST_RUNS} to {MOST_RUNS:,} (default %(default)s)",
    )
    names = "paging", "tlb", "models", "engine", "threads", "sample"
    _running.add_machine_arguments(parser, names)
    _files.add_trap_file_arguments(parser, record=False)
    _running.add_command_argument(parser)


def main(args: argparse.Namespace) -> int:
    command = _running.command(args, "time")
    if not LEAST_RUNS <= args.runs <= MOST_RUNS:
        raise TlbtrapError(f"--runs takes a number from {LEAST_RUNS} to {MOST_RUNS:,}", status=2)

    # Hours of timing may follow, so every option is checked first.
    processor.refuse_emulation()
    cpu, mhz = processor.model(), processor.nominal_mhz()
    vm_options = _running.vm_options(args)
    if vm_options and vm_options.host:
        raise TlbtrapError("time prices native walks: leave out --nested and --shadow", status=2)
    result.check_destination(args.output, file.FILE_NAME)
    for label in SIDES:
        result.check_destination(args.output / label)
    request = Request.resolve(RunOptions.from_args(args), args.model_files)
    if vm_options:
        _running.check_guest_has(command[0])
        _check_vm_can_start()

    provenance = _provenance()
    thp_mode = thp.system_mode()
    request = replace(request, thp=thp_mode)
    foresight = _Foresight()
    path = path_as_in_the_vm() if vm_options else None
    cases = {label: untrapped.Case(command, label, path) for label in SIDES}
    with ui.progress("Warming up"):
        warm_ups = {label: untrapped.warm_up(case) for label, case in cases.items()}
    with foresight.warning():
        cost.check_huge_pages(warm_ups, thp_mode)
    if vm_options:
        _warn_of_a_small_vm(vm_options, max(run.peak.anonymous for run in warm_ups.values()))

    runs = untrapped.time_rounds(cases, args.runs)
    with foresight.warning():
        cost.check_runs(warm_ups, runs)
        cost.seconds_saved(runs)

    counts = {}
    with open_machine(vm_options, model_files=request.model_files) as machine:
        for label in SIDES:
            counts[label] = _trap(machine, command, label, request, args.output)
            with foresight.warning():
                cost.check_whole(label, counts[label])

    timing = Timing(
        command=command,
        cpu=cpu,
        mhz=mhz,
        thp_mode=thp_mode,
        provenance=provenance,
        warm_ups=warm_ups,
        runs=runs,
        trapped=counts,
    )
    file.save(timing, args.output)
    summary.print_sides(timing)
    try:
        print(f"\n{summary.describe(cost.walk_cost(timing))}")
    except cost.Declined as declined:
        raise TlbtrapError(f"all is saved, but a walk has no timed cost: {declined}") from None
    return 0


class _Foresight:
    """Warns early, and once, that the timing will give no cost, so that the user need not wait."""

    def __init__(self) -> None:
        self._warned = False

    @contextmanager
    def warning(self) -> Iterator[None]:
        try:
            yield
        except cost.Declined as declined:
            if not self._warned:
                ui.warn(f"a walk will have no timed cost: {declined}")
            self._warned = True


def _check_vm_can_start() -> None:
    host.require(host.Job.VM)
    host.virtme_run()
    guest.working_directory(None)


def _warn_of_a_small_vm(options: VmOptions, needed_bytes: int) -> None:
    """Warn if the command may not fit in the VM.

    This is not an error, because `needed_bytes` counts shared memory once for each process.
    """
    if needed_bytes >= mebibytes(options.memory) << 20:
        ui.warn(
            f"the command took {needed_bytes >> 20:,} MiB and the VM has "
            f"{options.memory}, so the trapped runs may fail; give it more --memory"
        )


def _provenance() -> dict[str, object]:
    return {
        **stamp(),
        "kernel": {"release": os.uname().release},
        "load_average": round(os.getloadavg()[0], 2),
    }


def _trap(
    machine: Machine, command: list[str], label: str, request: Request, output: Path
) -> Trapped:
    # There is no spinner here, because the command's stderr goes to the same terminal.
    ui.say(f"Trapping the {label} run...")
    try:
        measured = trapped.measure(machine, command, label, request)
    except measurement.Interrupted as interrupted:
        result.save(interrupted.result, output / label)
        measurement.warn_of_gaps(interrupted.result)
        raise interrupted.cause from None
    result.save(measured, output / label)
    measurement.warn_of_gaps(measured)
    return trapped.summary(measured)
