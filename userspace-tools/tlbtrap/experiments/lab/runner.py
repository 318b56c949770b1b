"""Runs a command in a VM plainly, trapped or under cachegrind, with its files in guest memory."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tlbtrap import details
from tlbtrap.analysis import cachegrind
from tlbtrap.build import Kernel
from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import key_values
from tlbtrap.terminal.text import printable
from tlbtrap.vm import Vm, VmOptions, create_vm
from tlbtrap.workloads.real_programs import SAME_ENVIRONMENT, Program

_STDOUT = Path("/run/runner-stdout")
_COUNTS = Path("/run/runner-counts")


class Trapped(NamedTuple):
    seconds: float
    counters: dict[str, int]


class Simulated(NamedTuple):
    seconds: float
    counts: cachegrind.Counts


class Runner:
    """Times are the host's, for the whole command. Output stays in the guest until asked for."""

    def __init__(self, vm: Vm) -> None:
        self.vm = vm

    def plain(self, command: Sequence[str]) -> float:
        start = time.monotonic()
        self.call("sh", "-c", f'exec "$@" >{_STDOUT}', "sh", *SAME_ENVIRONMENT, *command)
        return time.monotonic() - start

    def trapped(self, command: Sequence[str], *options: str) -> Trapped:
        measure = ["tlbtrap-measure", "--no-aslr", f"--output={_COUNTS}", *options]
        seconds = self.plain([*measure, "--", *command])
        ending, counters = details.parse_report(self.call("cat", _COUNTS))
        if ending.get("exit_code") != "0":
            raise TlbtrapError(f"{command[0]} failed while trapped: {ending}")
        return Trapped(seconds, counters)

    def simulated(self, command: Sequence[str]) -> Simulated:
        seconds = self.plain([*cachegrind.prefix(_COUNTS), *command])
        return Simulated(seconds, cachegrind.parse(self.call("cat", _COUNTS)))

    def output_md5(self) -> str:
        return self.call("md5sum", _STDOUT).split()[0]

    def output_values(self) -> dict[str, list[int]]:
        """The latest command's `key value` lines. A key may repeat."""
        values: dict[str, list[int]] = {}
        for key, value in key_values.pairs(self.call("cat", _STDOUT)):
            values.setdefault(key, []).append(int(value))
        return values

    @contextmanager
    def prepared(self, program: Program) -> Iterator[list[str]]:
        """Yield the program's whole command, with its input in the guest's memory."""
        self.input_path(program).write_text(program.make_input())
        copy = f"/run/runner-{program.name}"
        self.call("cp", self.input_path(program), copy)
        yield [*program.command, copy]
        self.call("rm", "-f", copy, _STDOUT, _COUNTS)

    def input_path(self, program: Program) -> Path:
        """Returns where the host finds a prepared program's input."""
        return self.vm.cwd / f"{program.name}.input"

    def call(self, *command: str | Path) -> str:
        done = self.vm.run(command)
        if done.returncode:
            complaint = printable(done.stderr.decode(errors="replace").strip())
            raise TlbtrapError(f"a command in the VM ended with {done.returncode}: {complaint}")
        return done.stdout.decode(errors="replace")


@contextmanager
def booted(
    options: VmOptions, *, counting: bool = False, kernel: Kernel | None = None
) -> Iterator[Runner]:
    """Boots a guest in a folder of its own. If its clock counts instructions, it has one CPU."""
    options = replace(options, cpus=1) if counting else options
    with (
        tempfile.TemporaryDirectory(prefix="tlbtrap-bench-") as folder,
        create_vm(options, Path(folder), kernel=kernel, count_instructions=counting) as vm,
    ):
        yield Runner(vm)
