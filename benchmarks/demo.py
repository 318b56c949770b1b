"""`make demo`: SQLite on over 1 GiB, sampled under default and under CA paging, in one table."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from speed.large_programs import table_and_join
from tlbtrap import build, cli, host
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import child, scheduler
from tlbtrap.report import count_table
from tlbtrap.results import result
from tlbtrap.terminal import ui
from tlbtrap.vm import VmOptions

POLICIES = ("default", "ca")
ROWS, ROW_BYTES = 500_000, 1900
MEMORY = "3G"


def job(paging: str, folder: Path) -> scheduler.Job:
    """In a boot of its own, so that no policy inherits the memory that another has left."""
    log = folder / f"{paging}.log"

    def ended() -> list[scheduler.Job]:
        if str(ROWS * ROW_BYTES) not in log.read_text(errors="replace").split():
            reason = child.complaint(log) or f"see {log}"
            raise TlbtrapError(f"SQLite did not give its sum under {paging} paging: {reason}")
        return []

    options = "--sample", f"--paging={paging}", "--thp=never", f"--memory={MEMORY}"
    command = *child.TLBTRAP, "run", *options, "-o", str(folder / paging), "--"
    # SQLite has one thread, so its VM takes one core.
    needs = scheduler.needs_of(VmOptions(memory=MEMORY))._replace(cores=1)
    return scheduler.Job(needs, [*command, *table_and_join(ROWS, ROW_BYTES)], ended, log)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    host.require(host.Job.DEMO)
    host.require(host.Job.VM)
    # Here, because the children's progress is not shown.
    build.build_tools()
    build.build_kernel()

    demos = build.cache_dir() / "demo"
    demos.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=demos))
    ui.say(f"Results go to {folder}")

    with ui.progress(f"Running sqlite3, in a VM for each of {' and '.join(POLICIES)} paging"):
        scheduler.run((job(paging, folder) for paging in POLICIES), scheduler.room_for(None))

    count_table.print_report(
        [(folder / paging, result.load(folder / paging)) for paging in POLICIES]
    )
    ui.say(f"\nTo see this again: tlbtrap report {folder}/*/")
    ui.say("For a page with charts, add: -o report.html")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
