"""A sweep's output folder, and the making of one point in it.

A folder appears by a rename once it is whole. Its lock is held by every process that works on
it, so the survivor of a killed sweep is waited for, and what it has finished is kept.
"""

import json
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from tlbtrap.build.files import digest
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling import lock
from tlbtrap.experiments.scheduling.child import TLBTRAP, complaint
from tlbtrap.experiments.scheduling.plan import Group, Task
from tlbtrap.experiments.scheduling.scheduler import Needs
from tlbtrap.experiments.sweep.definition import Point, Run, Sweep, Words
from tlbtrap.measure import specs
from tlbtrap.results import result
from tlbtrap.storage import new_file, stored
from tlbtrap.terminal.text import printable

FORMAT = stored.Format("tlbtrap-point", 1, "point.json", 4 << 20)
LOG_NAME = "output.log"


@dataclass(frozen=True)
class _Settings:
    """What a point was made with."""

    options: Words
    command: Words
    models: Words


class Folder:
    def __init__(self, sweep: Sweep, path: Path) -> None:
        self.sweep, self.path = sweep, path.absolute()
        self.work = self.path / ".work"

    def group(self, needs: Needs | None, points: Sequence[Point]) -> Group:
        """Points that share a run, as the scheduler takes them."""
        recording = self.recording(points[0].run) if self.sweep.replays else None
        return Group(needs, list(map(self._task, points)), recording)

    def _task(self, point: Point) -> Task:
        where = str(self.sweep.path), f"--output={self.path}"
        command = [*TLBTRAP, "sweep", *where, f"--point={point.name}"]
        log = self.work / f"{point.name}.log"
        return Task(point.name, command, log, partial(self.is_done, point))

    def is_done(self, point: Point) -> bool:
        folder = self.path / point.name
        if not folder.exists():
            return False
        if stored.load(folder / FORMAT.file_name, FORMAT, _Settings) != _settings(point):
            raise TlbtrapError(
                f"{printable(folder)} was made with other settings; remove it, or choose another -o"
            )
        return True

    def recording(self, run: Run) -> Path:
        key = digest(json.dumps([run.name, run.options, run.command]))[:8]
        return self.path / ".recordings" / f"{run.name}-{key}{'-asap' * run.for_asap}"

    def is_recorded(self, run: Run) -> bool:
        return self.sweep.replays and self.recording(run).exists()

    def make(self, point: Point) -> None:
        if not self.is_done(point):
            self._produce(self.path / point.name, self._arguments(point), _settings(point))

    def _arguments(self, point: Point) -> list[str]:
        run, recording = point.run, self.recording(point.run)
        if not self.sweep.replays:
            return ["run", *run.options, *point.models, "--", *run.command]
        model = "asap" if run.for_asap else "none"
        options = *self._warm_up_for_all(point), *run.options, f"--model={model}", "--record"
        arguments = "run", *options, "--", *run.command
        self._produce(recording, arguments, replace(_settings(point), models=()))
        return ["replay", *point.models, str(recording)]

    def _warm_up_for_all(self, point: Point) -> list[str]:
        """A sampled recording must suit every set of models that will replay it."""
        if not any(option.startswith("--sample") for option in point.run.options):
            return []
        *_, tlb, _, seed = point.name.split(".")
        files = [self.sweep.path.parent / name for name in self.sweep.model_files]
        needs = (
            specs.warm_up_for(
                self.sweep.tlbs[tlb].replace("{seed}", seed),
                [spec.replace("{seed}", seed) for spec in models],
                files,
            )
            for models in self.sweep.models.values()
        )
        return [f"--sample-warm-up={max(needs)}"]

    def _produce(self, folder: Path, arguments: Sequence[str], settings: _Settings) -> None:
        draft = self.work / folder.name
        described = (json.dumps(FORMAT.head() | asdict(settings), indent=1) + "\n").encode()
        with lock.held(draft.with_name(f"{draft.name}.lock")) as lock_fd:
            if folder.exists():
                return
            if not _is_whole(draft, described):
                shutil.rmtree(draft, ignore_errors=True)
                new_file.write(draft / FORMAT.file_name, described)
                self._call(arguments, draft, lock_fd)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)

    def _call(self, arguments: Sequence[str], draft: Path, lock_fd: int) -> None:
        verb, *rest = arguments
        with (
            (draft / LOG_NAME).open("wb") as log,
            subprocess.Popen(
                [*TLBTRAP, verb, f"--output={draft}", *rest],
                cwd=self.sweep.path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock_fd],
            ) as process,
        ):
            try:
                status = process.wait()
            finally:
                process.terminate()
        if status:
            reason = complaint(draft / LOG_NAME) or f"{verb} ended with {status}"
            raise TlbtrapError(f"{reason} ({printable(draft / LOG_NAME)})")


def _settings(point: Point) -> _Settings:
    return _Settings(point.run.options, point.run.command, point.models)


def _is_whole(draft: Path, described: bytes) -> bool:
    with suppress(OSError, TlbtrapError):
        how = result.load(draft).configuration
        same = (draft / FORMAT.file_name).read_bytes() == described
        return same and not (how.exit_status or how.signal or how.interrupted)
    return False
