"""The output folder: each run is made once, and no file in it is ever replaced unasked."""

import fcntl
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from tlbtrap.build.files import read_if_present
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import records
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.engine.child import TLBTRAP
from tlbtrap.experiments.instruments import INSTRUMENTS
from tlbtrap.storage import new_file
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

SAMPLED = "-sampled"


class Folder:
    def __init__(self, path: Path) -> None:
        """`path` is named for the size, with SAMPLED after it for sampled runs."""
        self.path, self.runs = path, path / "runs"

    def command_for(self, name: str) -> list[str]:
        size, sampled, _ = self.path.name.partition(SAMPLED)
        where = f"--size={size}", f"--output={self.path.parent}", *["--sample"] * bool(sampled)
        return [*TLBTRAP, "reproduce", *where, f"--run={name}"]

    def log(self, name: str) -> Path:
        return self.runs / f"{name}.log"

    def stored(self, name: str, settings: Settings) -> Findings | None:
        path = self._run_file(name)
        if not path.exists():
            return None
        findings = records.load(path)
        if not findings.were_made_with(settings):
            raise TlbtrapError(
                f"{printable(path)} was made with other settings; move it, or choose another folder"
            )
        return findings

    def run(self, name: str, settings: Settings) -> Findings:
        path = self._run_file(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Another command that needs this run waits for it.
        with path.with_name(f".{name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (findings := self.stored(name, settings)):
                findings = _measured(name, settings)
                records.save(path, findings)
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

    def _run_file(self, name: str) -> Path:
        return self.runs / f"{name}.json"


def _measured(name: str, settings: Settings) -> Findings:
    start, findings = time.monotonic(), Findings(settings=asdict(settings))
    ui.say(f"Making the run {name}")
    INSTRUMENTS[settings.instrument](settings, findings)
    findings.records = [
        replace(one, labels={**settings.labels, **one.labels}) for one in findings.records
    ]
    findings.provenance |= stamp() | {"seconds": round(time.monotonic() - start)}
    return findings
