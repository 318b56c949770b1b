"""What is known of one option of a run: how it is typed, checked, passed on and worded."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Section(Enum):
    """A heading of --help."""

    OS = "OS options"
    TRAP = "TRAP options"
    SAMPLING = "SAMPLING options; each of the last three implies the first"
    FAST_FORWARD = "FAST-FORWARD options"

    def of(self, parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
        groups = (group for group in parser._action_groups if group.title == self.value)
        return next(groups, None) or parser.add_argument_group(self.value)


@dataclass(frozen=True)
class Option:
    flag: str
    section: Section
    help: str
    metavar: str | None = None
    # A bool makes the option a switch, which gives the other value. A list makes it repeatable.
    default: Any = None
    parse: Callable[[str], Any] = str
    choices: Sequence[str] | None = None
    # Is given the flag and a value, and raises TlbtrapError for a bad one.
    check: Callable[[str, Any], None] | None = None
    # Fields of which one must be given with this option, and words to end the refusal with.
    needs: Sequence[str] = ()
    why: str = ""
    # Whether it chooses the start of the trapping, which only one option can.
    starts: bool = False
    # Whether it applies only to a command that tlbtrap starts, and not to a running process.
    of_command: bool = False
    # Whether the C tools take it, under the same flag. Python carries out the others.
    for_tool: bool = True
    # Words for a report's legend, with {} for the value.
    legend: str = ""
    # The key that stands in its place in a sweep's file.
    sweep_key: str = ""

    def add_to(self, group: argparse._ActionsContainer, name: str) -> None:
        how: dict[str, Any] = {"metavar": self.metavar, "type": self.parse, "choices": self.choices}
        if isinstance(self.default, bool):
            how = {"action": "store_false" if self.default else "store_true"}
        elif isinstance(self.default, list):
            how["action"] = "append"
        group.add_argument(self.flag, dest=name, default=self.default, help=self.help, **how)

    def read(self, args: argparse.Namespace, name: str) -> Any:
        return getattr(args, name)

    def is_given(self, value: Any) -> bool:
        return value is not None and value is not self.default

    def arguments(self, value: Any) -> list[str]:
        """As the C tools take it."""
        if isinstance(value, bool):
            return [self.flag] if self.is_given(value) else []
        values = value if isinstance(value, list) else [value]
        return [word for one in values if one is not None for word in (self.flag, str(one))]
