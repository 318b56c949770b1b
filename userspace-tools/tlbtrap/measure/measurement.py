"""Measures a command or a running process, by driving tlbtrap-measure on a machine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tlbtrap import details
from tlbtrap.build import ModelFiles
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import fragmentation, model_modules, thp_switch
from tlbtrap.measure.fragmentation import Fragmentation
from tlbtrap.measure.machines import LocalMachine, Machine
from tlbtrap.measure.request import Request
from tlbtrap.measure.specs import declarations
from tlbtrap.options.run import FOR_PROCESS
from tlbtrap.results import fallbacks, real_tlb
from tlbtrap.results.result import Configuration, Result
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable
from tlbtrap.vm.errors import VmTimeout
from tlbtrap.vm.protocol import STDERR

# The ways in which a user stops a run: a signal or --timeout. Only these keep the counts so far,
# because the counts of a guest that has failed cannot be trusted.
USERS_STOPS = (KeyboardInterrupt, SystemExit, VmTimeout)


class Interrupted(BaseException):
    """A run was cut short. The handler should save `result`, and then raise `cause`."""

    def __init__(self, result: Result, cause: BaseException) -> None:
        super().__init__(result, cause)
        self.result = result
        self.cause = cause


def measure_command(
    machine: Machine, command: Sequence[str], request: Request, *, trace: Path | None = None
) -> Result:
    """Run a command, trapped from its first instruction. A failed command gives a result too.

    With a driver, the command is a server, and its failure or a client's is an error. Raises
    Interrupted if the run is cut short and has counts; a VM needs an outbox for that.
    """
    request = request.with_ordered_tables()
    configuration = Configuration(
        **request.values(), command=list(command), aslr=False, vm=machine.vm_options()
    )
    # With addresses randomized, pages would fall into other TLB sets on each run.
    target = ["--no-aslr", "--", *command]
    with thp_switch.set_to(request.thp, machine, request.mthp):
        return _measure(machine, configuration, request.model_files, target, trace)


def measure_process(
    pid: int, duration_s: float | None, request: Request, *, trace: Path | None = None
) -> Result:
    """Trap a process on this machine until it exits, the time is up, or a signal comes."""
    machine = LocalMachine()
    configuration = Configuration(
        **request.values(FOR_PROCESS),
        command=command_line(pid),
        pid=pid,
        duration_s=duration_s,
        thp=thp_switch.mode(machine),
    )
    limit = [] if duration_s is None else ["--duration", str(duration_s)]
    with model_modules.loaded(request.model_files):
        target = ["--pid", str(pid), *limit]
        return _measure(machine, configuration, request.model_files, target, trace)


def provenance_of(machine: Machine) -> dict[str, Any]:
    return stamp() | machine.provenance()


def provenance_of_models(files: ModelFiles) -> dict[str, Any]:
    return {"model_files": [file.describe() for file in files]} if files else {}


def _measure(
    machine: Machine,
    configuration: Configuration,
    model_files: ModelFiles,
    target: Sequence[str],
    trace: Path | None,
) -> Result:
    arguments = [*configuration.arguments(), *target]
    provenance = provenance_of(machine) | provenance_of_models(model_files)
    # Get the declarations now, so that nothing can fail between the run's end and its result.
    schemes, metrics = declarations(configuration.tlb, configuration.models, model_files)
    blank = Result(configuration, provenance, {}, schemes=schemes, metrics=metrics)
    with (
        machine.scratch_file() as output,
        machine.scratch_file() as details_file,
        machine.host_folder() as copies,
    ):
        options = ["--supervised", "--output", str(output), "--details", str(details_file)]
        # A background job gets no progress line, which would erase what the user is typing.
        if os.isatty(STDERR) and not ui.is_in_background(STDERR):
            options.append("--progress")
        options += ["--record", str(machine.writable_path(trace))] if trace else []
        options += ["--copy-to", str(machine.writable_path(copies))] if copies else []
        try:
            status, achieved = fragmentation.run_tool(
                machine, Fragmentation.of(configuration), "tlbtrap-measure", [*options, *arguments]
            )
            provenance.update(achieved)
            report, tables = machine.read(output), machine.read(details_file)
        except BaseException as cause:
            # The VM has stopped, after giving the tool time to copy its files out.
            if not (copies and isinstance(cause, USERS_STOPS) and (copies / "output").exists()):
                raise
            report, tables = (LocalMachine().read(copies / name) for name in ("output", "details"))
            raise Interrupted(_filled(blank, report, tables, machine), cause) from None

    run, _ = details.parse_report(report)
    if status:
        reason = run.get("error", f"tlbtrap-measure ended with status {status} and no counts")
        raise TlbtrapError(printable(reason), status)
    measured = _filled(blank, report, tables, machine)
    if "interrupted" in run:
        raise Interrupted(measured, SystemExit(128 + int(run["interrupted"])))
    return measured


def _filled(blank: Result, report: str, details_text: str, machine: Machine) -> Result:
    run, counters = details.parse_report(report)
    tables = details.parse(details_text)
    configuration = replace(
        blank.configuration,
        marker=tables.config.get("marker"),
        dimensions=dimensions_in(tables.config),
        interrupted="interrupted" in run,
    )
    if "signal" in run:
        signal = int(run["signal"])
        configuration = replace(configuration, exit_status=128 + signal, signal=signal)
    elif "exit_code" in run:
        configuration = replace(configuration, exit_status=int(run["exit_code"]))
    provenance = blank.provenance | real_tlb.provenance_of_probe(tables.config)
    if shortages := machine.shortages():
        provenance["out_of_memory"] = shortages
    return replace(
        blank,
        configuration=configuration,
        provenance=provenance,
        counters=counters,
        details=tables,
        paging_counters=fallbacks.counters_in(run),
    )


def dimensions_in(config: dict[str, str]) -> int | None:
    """Returns the run's dimensions of translation, 1 or 2, or None if it was not in a KVM guest."""
    return {"1": 1, "2": 2}.get(config.get("dimensions", ""))


def warn_of_gaps(result: Result) -> None:
    for gap in result.gaps():
        ui.warn(gap)


def command_line(pid: int) -> list[str]:
    with suppress(OSError):  # attaching will say what is wrong with the PID
        if arguments := Path(f"/proc/{pid}/cmdline").read_bytes():
            return os.fsdecode(arguments).removesuffix("\0").split("\0")
    return []
