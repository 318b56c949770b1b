"""Runs points on this machine: a run first, and then the replays of its recording."""

from collections.abc import Sequence

from tlbtrap.experiments.engine import scheduler
from tlbtrap.experiments.engine.plan import Group, Report
from tlbtrap.experiments.engine.scheduler import NO_VM, Job, Needs
from tlbtrap.experiments.sweep.definition import Point
from tlbtrap.experiments.sweep.folder import Folder


def run(folder: Folder, groups: list[Group], room: Needs, report: Report) -> None:
    def job(needs: Needs, point: Point, followers: Sequence[Point] = ()) -> Job:
        def ended() -> list[Job]:
            report(point)
            if folder.is_recorded(point.run):
                return [job(NO_VM, follower) for follower in followers]
            for follower in followers:
                folder.note_failure(follower, f"it has no recording, as {point.name} failed")
                report(follower)
            return []

        return Job(needs, folder.command_for(point), ended)

    def of_a_run(needs: Needs | None) -> Needs:
        return scheduler.needs_here(needs) if needs else room

    jobs = [
        job(NO_VM if folder.is_recorded(first.run) else of_a_run(needs), first, others)
        for needs, (first, *others) in groups
    ]
    scheduler.run(jobs, room)
