"""--fragment and --age: runs one of our tools on memory that tlbtrap-fragment has prepared."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tlbtrap import details
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import GuestMachine, Machine, tools_folder
from tlbtrap.options.run import RunOptions
from tlbtrap.policies import DEFAULT_HOG_GRAIN, DEFAULT_HOG_SEED, HOG_GRAINS
from tlbtrap.terminal.text import printable

HOG = "tlbtrap-fragment"
OPTION_NAMES = ("fragment_percent", "fragment_grain", "fragment_seed", "aged")


@dataclass(frozen=True)
class Fragmentation:
    """The state that the free memory is put in. A run that leaves the memory alone has None."""

    percent: int
    grain: str
    seed: int
    aged: bool

    @classmethod
    def of(cls, options: RunOptions) -> Self | None:
        if not options.fragment_percent and not options.aged:
            return None
        return cls(
            options.fragment_percent or 0,
            options.fragment_grain or DEFAULT_HOG_GRAIN,
            DEFAULT_HOG_SEED if options.fragment_seed is None else options.fragment_seed,
            bool(options.aged),
        )

    @classmethod
    def spell_out(cls, options: RunOptions) -> RunOptions:
        """Returns the options with the hog's defaults filled in, or all None if there is no hog."""
        memory = cls.of(options)
        return replace(options, **memory.describe() if memory else dict.fromkeys(OPTION_NAMES))

    def describe(self) -> dict[str, Any]:
        """Returns the fields under the keys that a result's configuration has for them."""
        values = self.percent, self.grain if self.percent else None, self.seed, self.aged
        return dict(zip(OPTION_NAMES, values, strict=True))

    def label(self, with_seed: bool) -> str:
        hog = f"{self.percent}% {'hog' if self.grain == DEFAULT_HOG_GRAIN else f'{self.grain} hog'}"
        parts = [(self.aged, "aged"), (self.percent, hog), (with_seed, f"seed {self.seed}")]
        return ", ".join(text for applies, text in parts if applies)

    def arguments(self) -> list[str]:
        values = ["--percent", str(self.percent), "--seed", str(self.seed)]
        return [*values, *(HOG_GRAINS[self.grain] if self.percent else ()), *["--age"] * self.aged]


def run_tool(
    machine: Machine, memory: Fragmentation | None, name: str, arguments: Sequence[str]
) -> tuple[int, dict[str, Any]]:
    """Run a tool under any hog. Returns the tool's status, and the hog's provenance."""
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
    """Start the hog, then self-balloon, then run the tool.

    The hog comes first so that it takes no share of the new memory.
    """
    achieved = {}
    if memory:
        with machine.scratch_file() as output:
            machine.vm.run(["sh", "-c", background_hog(memory.arguments(), output)])
            achieved = _achieved(machine.read(output), 0)
    machine.vm.self_balloon()
    return machine.run_tool(name, arguments), achieved


def background_hog(arguments: Sequence[str], output: Path) -> str:
    """Returns a shell line that starts the hog in the background, and waits until it is ready.

    The line also ends if the hog fails.
    """
    hog = shlex.join([HOG, "--supervised", "--output", str(output), *arguments])
    # The hog exits when its parent does, so a subshell stays behind as that parent.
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
