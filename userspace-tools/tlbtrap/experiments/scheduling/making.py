"""Makes a plan's points, and tells the user how each one ended."""

import shlex
from collections.abc import Sequence

from tlbtrap.experiments.scheduling import child, local
from tlbtrap.experiments.scheduling.plan import Cluster, Group, Task
from tlbtrap.experiments.scheduling.scheduler import Needs
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable


def make(groups: Sequence[Group], place: Needs | Cluster) -> list[str]:
    """Returns the names of the points that failed. A failure does not stop the other groups."""
    tasks = [(task, group) for group in groups for task in group.tasks]
    for folder in {task.log.parent for task, _ in tasks}:
        folder.mkdir(parents=True, exist_ok=True)
    # A log may end with the complaint of an earlier try.
    before = {task.name: (group, _logged_bytes(task)) for task, group in tasks}
    ended = 0
    failed = []

    def report(task: Task) -> None:
        nonlocal ended
        ended += 1
        outcome = "done"
        if not task.is_done():
            failed.append(task.name)
            outcome = f"FAILED: {_why_failed(task, *before[task.name])}"
        ui.say(f"[{ended:,}/{len(tasks):,}] {task.name}: {outcome}")

    if isinstance(place, Cluster):
        from tlbtrap.experiments.scheduling import slurm  # submitit takes a while to import

        slurm.run(groups, place, report)
    else:
        local.run(groups, place, report)
    return failed


def _logged_bytes(task: Task) -> int:
    return task.log.stat().st_size if task.log.exists() else 0


def _why_failed(task: Task, group: Group, logged_before: int) -> str:
    if _logged_bytes(task) > logged_before:
        return child.complaint(task.log) or f"it was killed, or crashed ({printable(task.log)})"
    if task is not group.tasks[0] and not group.is_recorded():
        return f"it has no recording, as {group.tasks[0].name} failed"
    return "it was killed, or never started"


def print_commands(groups: Sequence[Group]) -> None:
    """Prints each task's command, for a scheduler of the user's own."""
    for group in groups:
        for task in group.tasks:
            print(shlex.join(task.command))
