"""Recognizes the console messages of a guest that has run out of memory, and warns the user."""

import re
from collections.abc import Callable
from contextlib import suppress

from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

# A memory cgroup's kills are worded differently, and are not matched: the user set that limit, and
# no option of ours raises it.
_SIGNS: dict[str, Callable[[re.Match[str]], str]] = {
    r"Out of memory[^:]*: Killed process \d+ \((.*)\) total-vm": (
        lambda found: f"its kernel killed {printable(found[1])}"
    ),
    r"Out of memory and no killable processes": lambda _: "its kernel has nothing left to kill",
    r"__vm_enough_memory: pid: \d+, comm: (.*), bytes: (\d+) not enough memory": (
        lambda found: f"{printable(found[1])} was refused {int(found[2]) >> 20:,} MiB"
    ),
    # The last two messages come from tlbtrap-agent's shortage.c.
    r"tlbtrap-agent: (\S+) is full": (
        lambda found: f"{printable(found[1])}, which may take half of it, is full"
    ),
    r"tlbtrap-agent: the guest is thrashing": lambda _: "it is thrashing",
}


class Shortages:
    """Warns of only the first shortage of each kind, because a kernel may keep on killing."""

    def __init__(self, machine: str, option: str, memory: str) -> None:
        self._machine = machine
        self._advice = f"give it more than {memory} with {option}"
        self._causes: dict[str, str] = {}
        self.on_raw_terminal = False

    @property
    def causes(self) -> list[str]:
        return list(self._causes.values())

    def forget(self) -> None:
        self._causes.clear()

    def note(self, message: str) -> None:
        """Check one console message, and warn if it shows a new kind of shortage."""
        for sign, describe in _SIGNS.items():
            if sign not in self._causes and (found := re.match(sign, message)):
                self._causes[sign] = describe(found)
                with suppress(OSError):  # a closed standard error must not stop the guest
                    ui.warn(self.explain(self._causes[sign]) + "\r" * self.on_raw_terminal)

    def explain(self, consequence: str) -> str:
        return f"{self._machine} ran out of memory: {consequence}; {self._advice}"
