"""Reads a machine's system-wide THP modes, and sets them for the length of a run."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import Machine
from tlbtrap.options import folio_sizes
from tlbtrap.policies import THP_SWITCH

_PATH = Path(THP_SWITCH)


def mode(machine: Machine) -> str | None:
    """Returns the machine's THP mode, or None on a kernel without THP."""
    return _read(machine, _PATH) if machine.vm_options() or _PATH.exists() else None


def _read(machine: Machine, path: Path) -> str:
    if chosen := re.search(r"\[(\w+)\]", machine.read(path)):
        return chosen[1]
    raise TlbtrapError(f"{path} shows no mode")


@contextmanager
def set_to(wanted: str, machine: Machine, mthp: str | None = None) -> Iterator[None]:
    """With `mthp`, the sizes that it does not list are off, and 2 MiB pages follow `wanted`."""
    modes = {_PATH: wanted}
    for name, kib in folio_sizes.SIZES_KIB.items() if mthp else ():
        own = "always" if name in folio_sizes.listed(mthp) else "never"
        path = _PATH.with_name(f"hugepages-{kib}kB") / _PATH.name
        modes[path] = "inherit" if name == folio_sizes.PMD_SIZE else own

    def restore(path: Path, previous: str) -> None:
        if machine.is_up():
            machine.write(path, previous)

    with ExitStack() as stack:
        for path, new in modes.items():
            if (previous := _read(machine, path)) != new:
                machine.write(path, new)
                stack.callback(restore, path, previous)
        yield
