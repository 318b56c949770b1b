"""`make fuzz`: run each fuzzer in turn, and fail if any finds something."""

import argparse
import os
import resource
import sys
import tempfile
from pathlib import Path

from tlbtrap import build, cli, host
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui
from tlbtrap.vm import threads

from . import in_vm, libfuzzer, seeds
from .harnesses import HARNESSES
from .outcome import Outcome

KNOWN = [*HARNESSES, *in_vm.COMMANDS]
LOWEST_PRIORITY = 19


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(KNOWN)} (default: all)")
    parser.add_argument("--minutes", type=float, default=60, help="in all (default: 60)")
    args = parser.parse_args()
    if unknown := set(args.names) - set(KNOWN):
        parser.error(f"unknown fuzzer {min(unknown)}; choose from {', '.join(KNOWN)}")
    if not 0 < args.minutes < float("inf"):
        parser.error("--minutes takes a number above 0")
    args.names = args.names or KNOWN
    return args


def work_dir(name: str) -> Path:
    """It outlives the run, so that the next one goes on from this one's corpus."""
    return build.cache_dir() / "fuzz" / name


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def prepare(name: str, programs: Path) -> None:
    if name in HARNESSES:
        host.require(host.Job.FUZZ)
        libfuzzer.build(programs, HARNESSES[name])
    else:
        build.build_kernel(debug=True)
        # The specs that libFuzzer has found go to the kernel's copy of the parser too.
        corpus = [path.read_bytes() for path in work_dir("specs").glob("corpus/*")]
        in_vm.build(programs, corpus or seeds.specs())


def fuzz(name: str, programs: Path, seconds: int) -> Outcome:
    if name in HARNESSES:
        return libfuzzer.fuzz(HARNESSES[name], programs, work_dir(name), seconds)
    return in_vm.fuzz(name, programs, work_dir(name), seconds)


def main() -> int:
    args = parse_arguments()
    seconds = max(1, round(60 * args.minutes / len(args.names)))
    os.nice(LOWEST_PRIORITY)
    threads.prefer_multi()
    failed = []
    for name in args.names:
        with tempfile.TemporaryDirectory(prefix="tlbtrap-fuzz-") as folder:
            prepare(name, Path(folder))
            before = children_cpu_seconds()
            with ui.progress(f"Fuzzing {name}"):
                outcome = fuzz(name, Path(folder), seconds)
            minutes = (children_cpu_seconds() - before) / 60
        ending = f"FAILED: {outcome.finding}" if outcome.finding else outcome.coverage
        print(
            f"{name}: {minutes:.1f} min of CPU, {outcome.executions:,} runs, {ending}", flush=True
        )
        if outcome.finding:
            failed.append(name)
    if failed:
        raise TlbtrapError(f"findings from {', '.join(failed)}")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
