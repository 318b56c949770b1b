"""--fragment and --age: running one of our tools on memory that tlbtrap-fragment has prepared."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tlbtrap import details
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import GuestMachine, Machine, tools_folder
from tlbtrap.policies import MAX_HOG_PERCENT
from tlbtrap.results.result import Configuration
from tlbtrap.terminal.text import printable

HOG = "tlbtrap-fragment"
COARSE, FINE, KERNEL, KERNEL_PARTIAL = "coarse", "fine", "kernel", "kernel-partial"
SWITCHES = {
    COARSE: [],
    FINE: ["--fine"],
    KERNEL: ["--kernel"],
    KERNEL_PARTIAL: ["--kernel", "--partial"],
}
DEFAULT_SEED = 1


@dataclass(frozen=True)
class Fragmentation:
    """The state that the free memory is put in. Where it is left alone, there is None instead."""

    percent: int = 0
    grain: str = COARSE
    seed: int = DEFAULT_SEED
    aged: bool = False

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self | None:
        percent, grain, seed = args.fragment, args.fragment_grain, args.fragment_seed
        if percent is None and grain:
            raise TlbtrapError("--fragment-grain needs --fragment", status=2)
        if percent is None and not args.age and seed is not None:
            raise TlbtrapError("--fragment-seed needs --fragment or --age", status=2)
        if not 0 <= (percent or 0) <= MAX_HOG_PERCENT:
            raise TlbtrapError(
                f"--fragment takes a percentage from 0 to {MAX_HOG_PERCENT}", status=2
            )
        if not 0 <= (seed or 0) < 2**64:
            raise TlbtrapError("--fragment-seed takes a number from 0 to 2^64 - 1", status=2)
        if not percent and not args.age:
            return None
        return cls(percent or 0, grain or COARSE, DEFAULT_SEED if seed is None else seed, args.age)

    @classmethod
    def of(cls, configuration: Configuration) -> Self | None:
        if not configuration.fragment_percent and not configuration.aged:
            return None
        return cls(
            configuration.fragment_percent or 0,
            configuration.fragment_grain or COARSE,
            configuration.fragment_seed or 0,
            bool(configuration.aged),
        )

    def describe(self) -> dict[str, Any]:
        """As keys of a configuration."""
        return {
            "fragment_percent": self.percent,
            "fragment_grain": self.grain if self.percent else None,
            "fragment_seed": self.seed,
            "aged": self.aged,
        }

    def label(self, with_seed: bool) -> str:
        hog = f"{self.percent}% {'hog' if self.grain == COARSE else f'{self.grain} hog'}"
        parts = [(self.aged, "aged"), (self.percent, hog), (with_seed, f"seed {self.seed}")]
        return ", ".join(text for applies, text in parts if applies)

    def arguments(self) -> list[str]:
        values = ["--percent", str(self.percent), "--seed", str(self.seed)]
        return [*values, *(SWITCHES[self.grain] if self.percent else ()), *["--age"] * self.aged]


def add_fragmentation_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--fragment",
        type=int,
        metavar="PERCENT",
        help=f"have a hog hold this much of the free memory meanwhile, up to {MAX_HOG_PERCENT}",
    )
    group.add_argument(
        "--fragment-grain",
        choices=SWITCHES,
        help="the hog holds aligned 4 MiB blocks (the default), or scattered 4 KiB pages; or "
        "it scatters kernel objects, over all memory or a quarter, until PERCENT is unmovable",
    )
    group.add_argument(
        "--fragment-seed",
        type=int,
        metavar="N",
        help=f"for the hog and for --age (default {DEFAULT_SEED})",
    )
    group.add_argument(
        "--age", action="store_true", help="first put the free lists in random order"
    )


def run_tool(
    machine: Machine, memory: Fragmentation | None, name: str, arguments: Sequence[str]
) -> tuple[int, dict[str, Any]]:
    """As machine.run_tool(). With the status comes what the hog achieved, as provenance."""
    if isinstance(machine, GuestMachine) and machine.vm.can_self_balloon:
        return _run_after_ballooning(machine, memory, name, arguments)
    if not memory:
        return machine.run_tool(name, arguments), {}
    # Only the VM has our tools on its PATH.
    program = name if machine.vm_options() else str(tools_folder() / name)
    with machine.scratch_file() as output:
        status = machine.run_tool(HOG, [*_options(memory, output), "--", program, *arguments])
        return status, _achieved(machine.read(output), status)


def _run_after_ballooning(
    machine: GuestMachine, memory: Fragmentation | None, name: str, arguments: Sequence[str]
) -> tuple[int, dict[str, Any]]:
    """The hog comes first, or it would take its share of the new memory too."""
    achieved = {}
    if memory:
        with machine.scratch_file() as output:
            machine.vm.run(["sh", "-c", background_hog(memory.arguments(), output)])
            achieved = _achieved(machine.read(output), 0)
    machine.vm.self_balloon()
    return machine.run_tool(name, arguments), achieved


def background_hog(arguments: Sequence[str], output: Path) -> str:
    """A shell line that ends once the hog is ready or has failed, and leaves it running."""
    hog = shlex.join([HOG, "--supervised", "--output", str(output), *arguments])
    # The hog ends with its parent, so a subshell stays behind.
    ending = f"grep -qs ^error {output} || echo error it has ended >>{output}"
    start = f"({hog} || :; {ending}) </dev/null >/dev/null 2>&1 &"
    return f"{start} until grep -Eqs '^(ready|error) ' {output}; do sleep 0.2; done"


def _options(memory: Fragmentation, output: Path) -> list[str]:
    return ["--supervised", "--output", str(output), *memory.arguments()]


def _achieved(text: str, status: int) -> dict[str, Any]:
    report, _ = details.parse_report(text)
    if "error" in report or "ready" not in report:
        reason = report.get("error", f"it ended with status {status}")
        raise TlbtrapError(f"the hog failed: {printable(reason)}", status or 1)
    pages = {key: int(value) for key, value in report.items() if key.endswith("_pages")}
    return {"fragmentation": pages}
