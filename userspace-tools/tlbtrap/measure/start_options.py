"""The options that say when the trapping starts and stops."""

import argparse
from dataclasses import dataclass
from typing import Self

from tlbtrap.errors import TlbtrapError

# The limits of tlbtrap-measure.
MAX_WALKS = 10**18 - 1
MAX_CHARACTERS = 4096


@dataclass(frozen=True)
class Span:
    """The part of a run that is trapped. Each field is an option, and a key of a result."""

    start_at: str | None = None
    start_on_output: str | None = None
    start_after_s: float | None = None
    stop_after: int | None = None

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        span = cls(args.start_at, args.start_on_output, args.start_after, args.stop_after)
        given = span._by_option()
        if getattr(args, "driver", None) is not None and given:
            raise TlbtrapError(f"--driver says when to count: leave out {min(given)}", status=2)
        for option in ("--start-at", "--start-on-output"):
            if not 0 < len(given.get(option, "-")) <= MAX_CHARACTERS:
                raise TlbtrapError(f"{option} takes 1 to {MAX_CHARACTERS:,} characters", status=2)
        if span.stop_after is not None and not 0 < span.stop_after <= MAX_WALKS:
            raise TlbtrapError("--stop-after takes a number of walks, from 1 up", status=2)
        return span

    def arguments(self) -> list[str]:
        return [f"{option}={value}" for option, value in self._by_option().items()]

    def _by_option(self) -> dict[str, str]:
        return {
            f"--{key.removesuffix('_s').replace('_', '-')}": str(value)
            for key, value in vars(self).items()
            if value is not None
        }


def add_span_arguments(parser: argparse.ArgumentParser, *, of_command: bool) -> None:
    group = parser.add_argument_group("FAST-FORWARD options")
    starts = group.add_mutually_exclusive_group()
    starts.add_argument(
        "--start-at",
        metavar="SYMBOL",
        help="trap nothing until the program, or a library, reaches this function",
    )
    parser.set_defaults(start_on_output=None)
    if of_command:
        starts.add_argument(
            "--start-on-output",
            metavar="REGEX",
            help="trap nothing until a line of its output matches, as for grep -E",
        )
    starts.add_argument(
        "--start-after", type=float, metavar="S", help="trap nothing for the first S seconds"
    )
    group.add_argument(
        "--stop-after", type=int, metavar="WALKS", help="detach once so many have been counted"
    )
