"""Runs tasks on this machine: a run first, and then the replays of its recording."""

from collections.abc import Sequence

from tlbtrap.experiments.scheduling import scheduler
from tlbtrap.experiments.scheduling.plan import Group, Report, Task
from tlbtrap.experiments.scheduling.scheduler import NO_VM, Job, Needs


def run(groups: Sequence[Group], room: Needs, report: Report) -> None:
    def job(needs: Needs, group: Group, task: Task, followers: Sequence[Task] = ()) -> Job:
        def ended() -> list[Job]:
            report(task)
            if group.is_recorded():
                return [job(NO_VM, group, follower) for follower in followers]
            for follower in followers:
                report(follower)
            return []

        return Job(needs, task.command, ended, task.log)

    def first_job(group: Group) -> Job:
        needs = scheduler.needs_here(group.needs) if group.needs else room
        return job(NO_VM if group.is_recorded() else needs, group, group.tasks[0], group.tasks[1:])

    scheduler.run(map(first_job, groups), room)
