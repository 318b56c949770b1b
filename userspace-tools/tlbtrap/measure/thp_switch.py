"""Reads a machine's system-wide THP mode, and sets it for the length of a run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import Machine
from tlbtrap.policies import THP_SWITCH

_PATH = Path(THP_SWITCH)


def mode(machine: Machine) -> str | None:
    """Returns the machine's THP mode, or None on a kernel without THP."""
    return _read(machine) if machine.vm_options() or _PATH.exists() else None


def _read(machine: Machine) -> str:
    if chosen := re.search(r"\[(\w+)\]", machine.read(_PATH)):
        return chosen[1]
    raise TlbtrapError(f"{_PATH} shows no mode")


@contextmanager
def set_to(wanted: str, machine: Machine) -> Iterator[None]:
    previous = _read(machine)
    if previous == wanted:
        yield
        return
    machine.write(_PATH, wanted)
    try:
        yield
    finally:
        if machine.is_up():
            machine.write(_PATH, previous)
