"""Runs tasks on Slurm: one job for each run, with the replays of its recording."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import submitit

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import scheduler
from tlbtrap.experiments.scheduling.plan import Cluster, Group, Report
from tlbtrap.experiments.scheduling.scheduler import Needs
from tlbtrap.terminal.text import printable

DEFAULT_MINUTES = 240
# Slurm's default MaxArraySize.
MAX_ARRAY = 1000
POLL_SECONDS = 5


def run(groups: Sequence[Group], cluster: Cluster, report: Report) -> None:
    alike: defaultdict[Needs | None, list[Group]] = defaultdict(list)
    for group in groups:
        alike[group.needs].append(group)

    jobs: dict[str, Group] = {}
    try:
        for needs, some in alike.items():
            for start in range(0, len(some), MAX_ARRAY):
                jobs |= _submit(cluster, needs, some[start : start + MAX_ARRAY])
        while jobs:
            time.sleep(POLL_SECONDS)
            for job in _ended(jobs):
                for task in jobs.pop(job).tasks:
                    report(task)
    finally:
        if jobs:
            subprocess.run(["scancel", *{job.partition("_")[0] for job in jobs}], check=False)


def _submit(cluster: Cluster, needs: Needs | None, groups: list[Group]) -> dict[str, Group]:
    settings = dict(cluster.settings)
    # Only the keys that the user gave are set, so that the cluster's defaults hold for the rest.
    settings["time"] = settings.pop("minutes", DEFAULT_MINUTES)
    if needs:
        settings |= {"cpus_per_task": needs.cores, "mem": f"{needs.mib}M"}
    else:
        settings |= {"exclusive": True}
    executor = submitit.SlurmExecutor(folder=cluster.folder, max_num_timeout=0)
    executor.update_parameters(job_name="tlbtrap", array_parallelism=MAX_ARRAY, **settings)

    commands = [[(task.command, task.log) for task in group.tasks] for group in groups]
    recordings = [group.recording for group in groups]
    try:
        submitted = executor.map_array(_work, commands, recordings)
    except submitit.core.utils.FailedJobError as error:
        raise TlbtrapError(f"Slurm refused the jobs: {printable(str(error).strip())}") from None
    return {job.job_id: group for job, group in zip(submitted, groups, strict=True)}


def _work(commands: Sequence[tuple[Sequence[str], Path]], recording: Path | None) -> None:
    """Runs on the node."""
    for command, log in commands:
        scheduler.start(command, log).wait()
        if recording and not recording.exists():
            return


def _ended(jobs: dict[str, Group]) -> set[str]:
    """Asks squeue, since sacct, which submitit would ask, needs an accounting database."""
    listing = "squeue", "--me", "--array", "--noheader", "--format=%i"
    # A busy controller may not answer this time.
    with suppress(subprocess.CalledProcessError):
        return jobs.keys() - subprocess.check_output(listing, text=True).split()
    return set()
