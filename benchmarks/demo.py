"""`make demo`: three programs under default and under CA paging, in one table."""

import argparse
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from real_programs import sparse_samples
from tlbtrap import build, child, cli, host, result, scheduler, table, ui
from tlbtrap.errors import TlbtrapError
from tlbtrap.machines import GuestMachine
from tlbtrap.measurement import measure_command
from tlbtrap.text import printable
from tlbtrap.trap_options import TrapOptions
from tlbtrap.vm import Vm, VmOptions

POLICIES = ("default", "ca")
VM_OPTIONS = VmOptions(timeout=900)

TEXT_FILE = "text.c"
TEXT_SOURCE = "kernel/sched/fair.c"
TEXT_BYTES = 300_000

SAMPLES_FILE = "samples.svm"
OUTPUT_FILE = "stdout"

# Each writes its result to stdout.
COMMANDS = (
    # 128 updates a page keep the first touches under 1% of the walks.
    ("gups", "--size", "128M", "--updates", "4M", "--touch", "scattered"),
    ("liblinear-train", "-q", SAMPLES_FILE, "/dev/stdout"),
    ("xz", "--threads=1", "--stdout", TEXT_FILE),
)


class CapturingGuest(GuestMachine):
    """Keeps the latest program's output instead of showing it."""

    stdout = b""
    stderr = b""

    def run_tool(self, name: str, arguments: Sequence[str]) -> int:
        done = self.vm.run([name, *arguments])
        self.stdout, self.stderr = done.stdout, done.stderr
        return done.returncode


def write_inputs(folder: Path) -> None:
    text = (build.linux_source() / TEXT_SOURCE).read_bytes()
    (folder / TEXT_FILE).write_bytes(text[:TEXT_BYTES])
    (folder / SAMPLES_FILE).write_text(sparse_samples())


def run_folder(folder: Path, command: Sequence[str], paging: str) -> Path:
    return folder / f"{command[0]}-{paging}"


def run_policy(paging: str, folder: Path) -> None:
    """In a boot of their own, so that no policy inherits the memory that another has left."""
    trap = TrapOptions.resolve()
    with Vm(VM_OPTIONS, cwd=folder) as vm:
        guest = CapturingGuest(vm)
        for command in COMMANDS:
            measured = measure_command(guest, command, trap, paging=paging, thp="never")
            result.save(measured, run_folder(folder, command, paging))
            if status := measured.configuration.exit_status:
                complaint = printable(guest.stderr.decode(errors="replace").strip())
                raise TlbtrapError(f"{command[0]} exited with status {status}: {complaint}")
            (run_folder(folder, command, paging) / OUTPUT_FILE).write_bytes(guest.stdout)
    (folder / f"{paging}.done").touch()


def run_policies(folder: Path) -> None:
    """Side by side, if there is room. The programs have one thread, so a VM takes one core."""

    def job(paging: str) -> scheduler.Job:
        log = folder / f"{paging}.log"

        def ended() -> list[scheduler.Job]:
            if not (folder / f"{paging}.done").exists():
                reason = child.complaint(log) or f"see {log}"
                raise TlbtrapError(f"the runs under {paging} paging failed: {reason}")
            return []

        command = [sys.executable, __file__, "--only", paging, str(folder)]
        return scheduler.Job(scheduler.needs_of(VM_OPTIONS)._replace(cores=1), command, ended, log)

    names = ", ".join(command[0] for command in COMMANDS)
    with ui.progress(f"Running {names}, in a VM for each of {' and '.join(POLICIES)} paging"):
        scheduler.run(map(job, POLICIES), scheduler.room_for(None))


def check_outputs_match(runs: Sequence[Path]) -> None:
    files = [run / OUTPUT_FILE for run in runs]
    if len({file.read_bytes() for file in files}) > 1:
        names = " and ".join(map(str, files))
        raise TlbtrapError(f"the paging policy changed a program's output: compare {names}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)  # a child's policy and folder
    if only := parser.parse_args().only:
        run_policy(only[0], Path(only[1]))
        return 0
    host.require(host.Job.DEMO)
    host.require(host.Job.VM)
    # Here, because the children's progress is not shown.
    build.build_tools()
    build.build_kernel()

    demos = build.cache_dir() / "demo"
    demos.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=demos))
    ui.say(f"Inputs and results go to {folder}")
    write_inputs(folder)

    run_policies(folder)
    by_program = [[run_folder(folder, one, paging) for paging in POLICIES] for one in COMMANDS]
    for runs in by_program:
        check_outputs_match(runs)
    ui.say("Each program's output is identical under both policies.\n")

    table.print_report([(run, result.load(run)) for runs in by_program for run in runs])
    ui.say(f"\nTo see this again: tlbtrap report {folder}/*/")
    ui.say("For a page with charts, add: -o report.html")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
