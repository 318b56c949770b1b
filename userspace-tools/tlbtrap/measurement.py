"""Measuring a command or a running process, by driving tlbtrap-measure on a machine."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import tlbtrap
from tlbtrap import ui
from tlbtrap.errors import TlbtrapError
from tlbtrap.machines import LocalMachine, Machine
from tlbtrap.result import Configuration, Result
from tlbtrap.text import printable
from tlbtrap.trap_options import TrapOptions, spec_arguments

PAGING_POLICIES = ("default", "ca")
THP_MODES = ("always", "madvise", "never")
THP_SWITCH = Path("/sys/kernel/mm/transparent_hugepage/enabled")


class _Measurement(NamedTuple):
    run: dict[str, str]  # how the command ended
    counters: dict[str, int]
    provenance: dict[str, Any]


def measure_command(
    machine: Machine, command: Sequence[str], trap: TrapOptions, *, paging: str, thp: str
) -> Result:
    """Run a command, trapped from its first instruction. Its failure is a result too."""
    with _thp_set_to(thp, machine):
        # With addresses randomized, pages would fall into other TLB sets on each run.
        measured = _measure(machine, trap, ["--paging", paging, "--no-aslr", "--", *command])
    signal = int(measured.run["signal"]) if "signal" in measured.run else None
    configuration = Configuration(
        command=list(command),
        tlb=trap.tlb,
        models=trap.models,
        engine=trap.engine,
        paging=paging,
        thp=thp,
        aslr=False,
        vm=machine.vm_options(),
        exit_status=128 + signal if signal else int(measured.run["exit_code"]),
        signal=signal,
    )
    return Result(configuration, measured.provenance, measured.counters)


def measure_process(pid: int, duration_s: float | None, trap: TrapOptions) -> Result:
    """Trap a process on this machine until it exits, the time is up, or a signal comes."""
    machine = LocalMachine()
    configuration = Configuration(
        command=_command_line(pid),
        pid=pid,
        duration_s=duration_s,
        tlb=trap.tlb,
        models=trap.models,
        engine=trap.engine,
        thp=_thp_mode(machine) if THP_SWITCH.exists() else None,
    )
    limit = [] if duration_s is None else ["--duration", str(duration_s)]
    measured = _measure(machine, trap, ["--pid", str(pid), *limit])
    return Result(configuration, measured.provenance, measured.counters)


def _measure(machine: Machine, trap: TrapOptions, target: Sequence[str]) -> _Measurement:
    provenance = {
        "tlbtrap": tlbtrap.__version__,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        **machine.provenance(),
    }
    with machine.scratch_file() as output:
        options = ["--supervised", "--output", str(output), *spec_arguments(trap.tlb, trap.models)]
        status = machine.run_tool("tlbtrap-measure", [*options, *target])
        header, _, stats = f"\n{machine.read(output)}".partition("\n\n")

    run = _pairs(header)
    if status:
        reason = run.get("error", f"tlbtrap-measure ended with status {status} and no counts")
        raise TlbtrapError(printable(reason), status)
    return _Measurement(run, {key: int(value) for key, value in _pairs(stats).items()}, provenance)


def warn_of_gaps(result: Result) -> None:
    for gap in result.gaps():
        ui.say(f"tlbtrap: warning: {gap}")


def _pairs(text: str) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in text.split("\n") if line)


def _command_line(pid: int) -> list[str]:
    with suppress(OSError):  # attaching will say what is wrong with the PID
        if arguments := Path(f"/proc/{pid}/cmdline").read_bytes():
            return os.fsdecode(arguments).removesuffix("\0").split("\0")
    return []


def _thp_mode(machine: Machine) -> str:
    if chosen := re.search(r"\[(\w+)\]", machine.read(THP_SWITCH)):
        return chosen[1]
    raise TlbtrapError(f"{THP_SWITCH} shows no mode")


@contextmanager
def _thp_set_to(mode: str, machine: Machine) -> Iterator[None]:
    previous = _thp_mode(machine)
    if previous == mode:
        yield
        return
    machine.write(THP_SWITCH, mode)
    try:
        yield
    finally:
        if machine.is_up():
            machine.write(THP_SWITCH, previous)
