"""Makes a plan's points, and tells the user how each one ended."""

import shlex
from collections.abc import Sequence

from tlbtrap.experiments.engine import child, local
from tlbtrap.experiments.engine.plan import Cluster, Group, Task
from tlbtrap.experiments.engine.scheduler import Needs
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable


def make(groups: Sequence[Group], place: Needs | Cluster) -> list[str]:
    """Returns the names of the points that failed. A failure does not stop the other groups."""
    leaders = {task.name: group.tasks[0] for group in groups for task in group.tasks}
    for group in groups:
        for task in group.tasks:
            task.log.parent.mkdir(parents=True, exist_ok=True)
            task.log.unlink(missing_ok=True)
    ended = 0
    failed = []

    def report(task: Task) -> None:
        nonlocal ended
        ended += 1
        outcome = "done"
        if not task.is_done():
            failed.append(task.name)
            outcome = f"FAILED: {_why_failed(task, leaders[task.name])}"
        ui.say(f"[{ended:,}/{len(leaders):,}] {task.name}: {outcome}")

    if isinstance(place, Cluster):
        from tlbtrap.experiments.engine import slurm  # submitit takes a while to import

        slurm.run(groups, place, report)
    else:
        local.run(groups, place, report)
    return failed


def _why_failed(task: Task, leader: Task) -> str:
    if task.log.exists():
        return child.complaint(task.log) or f"it was killed, or crashed ({printable(task.log)})"
    if task is leader:
        return "it never started"
    return f"it has no recording, as {leader.name} failed"


def print_commands(groups: Sequence[Group]) -> None:
    """Prints each task's command, for a scheduler of the user's own."""
    for group in groups:
        for task in group.tasks:
            print(shlex.join(task.command))
