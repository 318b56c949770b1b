"""The output folder: each run is made once, and no file in it is ever replaced unasked."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from tlbtrap.build.files import read_if_present
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments import instruments
from tlbtrap.experiments.catalogue import records
from tlbtrap.experiments.catalogue.definitions import Run, Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.scheduling import lock
from tlbtrap.experiments.scheduling.child import TLBTRAP
from tlbtrap.experiments.scheduling.plan import Group, Task
from tlbtrap.storage import new_file
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable
from tlbtrap.vm import threads


class Folder(NamedTuple):
    """The part of the user's output folder that is for one size, sampled or exact."""

    output: Path
    size: str = "quick"
    sample: bool = False

    @property
    def path(self) -> Path:
        return self.output / (self.size + "-sampled" * self.sample)

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    def settings(self, run: Run) -> Settings:
        settings = run.sizes[self.size]
        if settings.instrument not in instruments.INSTRUMENTS:
            known = ", ".join(instruments.INSTRUMENTS)
            raise TlbtrapError(
                printable(f"{run.name}: its instrument is none of {known}"), status=2
            )
        return replace(settings, sample=self.sample and settings.instrument == "trapped")

    def group(self, run: Run) -> Group:
        """The run as the scheduler takes it. Its replays are part of the one task."""
        where = f"--size={self.size}", f"--output={self.output}", *["--sample"] * self.sample
        command = [*TLBTRAP, "reproduce", *where, f"--run={run.name}"]
        task = Task(run.name, command, self.runs / f"{run.name}.log", self._file(run).exists)
        return Group(instruments.needs(self.settings(run)), [task])

    def stored(self, run: Run) -> Findings | None:
        path = self._file(run)
        if not path.exists():
            return None
        findings = records.load(path)
        if not findings.were_made_with(self.settings(run)):
            raise TlbtrapError(
                f"{printable(path)} was made with other settings; move it, or choose another folder"
            )
        return findings

    def make(self, run: Run) -> Findings:
        with lock.held(self.runs / f".{run.name}.lock"):
            if not (findings := self.stored(run)):
                findings = _measured(run.name, self.settings(run))
                records.save(self._file(run), findings)
        return findings

    def write(self, name: str, files: Mapping[str, bytes], redraw: bool) -> None:
        paths = {self.path / f"{name}.{suffix}": content for suffix, content in files.items()}
        changed = [path for path, content in paths.items() if read_if_present(path) != content]
        for path in changed:
            if redraw:
                path.unlink(missing_ok=True)
            new_file.check(path, "add --redraw to replace it")
        for path in changed:
            new_file.write(path, paths[path])

    def _file(self, run: Run) -> Path:
        return self.runs / f"{run.name}.json"


def _measured(name: str, settings: Settings) -> Findings:
    start, findings = time.monotonic(), Findings(settings=asdict(settings))
    ui.say(f"Making the run {name}")
    if settings.parallel:
        threads.prefer_multi()
    instruments.INSTRUMENTS[settings.instrument](settings, findings)
    findings.records = [
        replace(one, labels={**settings.labels, **one.labels}) for one in findings.records
    ]
    findings.provenance |= stamp() | {"seconds": round(time.monotonic() - start)}
    return findings
