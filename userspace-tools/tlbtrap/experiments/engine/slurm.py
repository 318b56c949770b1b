"""Runs points on Slurm: one job for each run, with the replays of it."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import submitit

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.engine.plan import Group, Report
from tlbtrap.experiments.engine.scheduler import Needs
from tlbtrap.experiments.sweep.definition import Point
from tlbtrap.experiments.sweep.folder import Folder
from tlbtrap.terminal.text import printable

DEFAULT_MINUTES = 240
# Slurm's default MaxArraySize.
MAX_ARRAY = 1000
POLL_SECONDS = 5


def run(folder: Folder, groups: list[Group], report: Report) -> None:
    alike: defaultdict[Needs | None, list[list[Point]]] = defaultdict(list)
    for needs, points in groups:
        alike[needs].append(points)

    jobs: dict[str, list[Point]] = {}
    try:
        for needs, lists in alike.items():
            for start in range(0, len(lists), MAX_ARRAY):
                jobs |= _submit(folder, needs, lists[start : start + MAX_ARRAY])
        while jobs:
            time.sleep(POLL_SECONDS)
            for job in _ended(jobs):
                for point in jobs.pop(job):
                    report(point)
    finally:
        if jobs:
            subprocess.run(["scancel", *{job.partition("_")[0] for job in jobs}], check=False)


def _submit(
    folder: Folder, needs: Needs | None, lists: list[list[Point]]
) -> dict[str, list[Point]]:
    settings = dict(folder.sweep.slurm)
    # Only the keys that the file has, so that the cluster's defaults hold for the rest.
    settings["time"] = settings.pop("minutes", DEFAULT_MINUTES)
    if needs:
        settings |= {"cpus_per_task": needs.cores, "mem": f"{needs.mib}M"}
    else:
        settings |= {"exclusive": True}
    executor = submitit.SlurmExecutor(folder=folder.work / "slurm", max_num_timeout=0)
    executor.update_parameters(job_name="tlbtrap", array_parallelism=MAX_ARRAY, **settings)

    commands = [[folder.command_for(point) for point in points] for points in lists]
    recordings = [
        folder.recording(points[0].run) if folder.sweep.replays else None for points in lists
    ]
    try:
        submitted = executor.map_array(_work, commands, recordings)
    except submitit.core.utils.FailedJobError as error:
        raise TlbtrapError(f"Slurm refused the jobs: {printable(str(error).strip())}") from None
    return {job.job_id: points for job, points in zip(submitted, lists, strict=True)}


def _work(commands: Sequence[Sequence[str]], recording: Path | None) -> None:
    """On the node."""
    for command in commands:
        subprocess.run(command, stdin=subprocess.DEVNULL, check=False)
        if recording and not recording.exists():
            return


def _ended(jobs: dict[str, list[Point]]) -> set[str]:
    """By squeue, since sacct, which submitit would ask, needs an accounting database."""
    listing = "squeue", "--me", "--array", "--noheader", "--format=%i"
    # A busy controller may not answer this time.
    with suppress(subprocess.CalledProcessError):
        return jobs.keys() - subprocess.check_output(listing, text=True).split()
    return set()
