"""What the scheduler is asked to make. A sweep and an experiment both come down to this."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tlbtrap.experiments.scheduling.scheduler import Needs


class Task(NamedTuple):
    """The making of one point. Its command does nothing if the point is already done."""

    name: str
    command: Sequence[str]
    log: Path
    is_done: Callable[[], bool]


class Group(NamedTuple):
    """Tasks that share one run. The first makes the recording, and the others replay it."""

    needs: Needs | None  # None if the run must have the machine to itself
    tasks: list[Task]
    recording: Path | None = None

    def is_recorded(self) -> bool:
        return self.recording is not None and self.recording.exists()


class Cluster(NamedTuple):
    """Where Slurm keeps its files, and the keys of a sweep's [slurm] table."""

    folder: Path
    settings: Mapping[str, Any]


# The back ends call this for each task that has ended, well or not.
Report = Callable[[Task], None]
