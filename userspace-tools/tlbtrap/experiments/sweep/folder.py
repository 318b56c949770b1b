"""A sweep's output folder, and the making of one point in it.

A folder appears by a rename once it is whole. Its lock is held by every process that works on
it, so the survivor of a killed sweep is waited for, and what it has finished is kept.
"""

import fcntl
import json
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tlbtrap.build.files import digest
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.engine.child import TLBTRAP, complaint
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

    def command_for(self, point: Point) -> list[str]:
        where = str(self.sweep.path), f"--output={self.path}"
        return [*TLBTRAP, "sweep", *where, f"--point={point.name}"]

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
        """Does nothing if it is done. A failure is also kept, for why_failed()."""
        if self.is_done(point):
            return
        self.work.mkdir(parents=True, exist_ok=True)
        self.forget_failure(point)
        try:
            self._produce(self.path / point.name, self._arguments(point), _settings(point))
        except TlbtrapError as error:
            self.note_failure(point, str(error))
            raise

    def why_failed(self, point: Point) -> str | None:
        with suppress(FileNotFoundError):
            return self._failure(point).read_text()
        return None

    def note_failure(self, point: Point, reason: str) -> None:
        self._failure(point).write_text(printable(reason))

    def forget_failure(self, point: Point) -> None:
        self._failure(point).unlink(missing_ok=True)

    def _failure(self, point: Point) -> Path:
        return self.work / f"{point.name}.failed"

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
        with draft.with_name(f"{draft.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return
            if not _is_whole(draft, described):
                shutil.rmtree(draft, ignore_errors=True)
                new_file.write(draft / FORMAT.file_name, described)
                self._call(arguments, draft, lock.fileno())
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)

    def _call(self, arguments: Sequence[str], draft: Path, lock: int) -> None:
        verb, *rest = arguments
        with (
            (draft / LOG_NAME).open("wb") as log,
            subprocess.Popen(
                [*TLBTRAP, verb, f"--output={draft}", *rest],
                cwd=self.sweep.path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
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
