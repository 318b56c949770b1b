"""Describes one option of a run: how it is typed, checked, passed to the C tools and worded."""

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
    # A bool default makes the option a switch, which gives the opposite value. A list default makes
    # the option repeatable.
    default: Any = None
    parse: Callable[[str], Any] = str
    choices: Sequence[str] | None = None
    # Called with the flag and a value. It raises TlbtrapError if the value is bad.
    check: Callable[[str, Any], None] | None = None
    # At least one of the fields in `needs` must be given with this option. Otherwise the option is
    # refused, with `why` at the end of the message.
    needs: Sequence[str] = ()
    why: str = ""
    # Whether the option chooses when trapping starts. Only one such option can be given.
    starts: bool = False
    # Whether the option applies only to a command that tlbtrap starts, and not to a
    # running process.
    of_command: bool = False
    # Whether the C tools take the option, under the same flag. Python carries out the others.
    for_tool: bool = True
    # Words for a report's legend, with {} for the value.
    legend: str = ""
    # The key that replaces this option in a sweep's file.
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
        """Returns the option and its value as arguments for the C tools."""
        if isinstance(value, bool):
            return [self.flag] if self.is_given(value) else []
        values = value if isinstance(value, list) else [value]
        return [word for one in values if one is not None for word in (self.flag, str(one))]
