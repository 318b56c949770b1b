"""Runs build commands: in a clean environment, holding our locks, and never outliving Ctrl-C."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui

Command = Sequence[str | Path]

LOG_TAIL_LINES = 30
POLL_SECONDS = 0.5
GRACE_SECONDS = 5


class CommandFailed(TlbtrapError):
    def __init__(self, message: str, returncode: int) -> None:
        super().__init__(message)
        self.killed = returncode < 0


def clean_environment() -> dict[str, str]:
    """Returns a minimal environment for build commands.

    CFLAGS, MAKEFLAGS, GIT_DIR and the like would change a result without changing its cache key.
    """
    kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
    return kept | {"PATH": os.pathsep.join(host.search_path()), "LC_ALL": "C"}


def make_command(folder: Path, *arguments: str) -> list[str]:
    jobs = len(os.sched_getaffinity(0))
    return ["make", "--no-print-directory", f"-j{jobs}", "-C", str(folder), *arguments]


class Log:
    """The output of the commands of one step, kept in the cache until the step runs again."""

    def __init__(self, name: str) -> None:
        self.path = cache.cache_dir() / "logs" / f"{name}.log"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"")

    def text(self) -> str:
        return self.path.read_text(errors="replace")

    def run(
        self,
        command: Command,
        failure: str,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Run a command, calling `tick` meanwhile. If it fails, show the log and say `failure`."""
        with self.path.open("ab") as output:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=clean_environment() if env is None else env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=tuple(cache.held_locks),
                process_group=0,
            )
        try:
            while child.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
                tick()
        finally:
            if child.returncode != 0:
                _stop_group(child)
        if child.returncode:
            ui.say("\n".join(self.text().splitlines()[-LOG_TAIL_LINES:]))
            raise CommandFailed(f"{failure}; the full log is {self.path}", child.returncode)


def _stop_group(child: subprocess.Popen[bytes]) -> None:
    """Give make time to delete its unfinished targets, then kill whatever is left."""
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
