"""Messages and progress. All go to stderr, because stdout belongs to the user's program."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

HEARTBEAT_SECONDS = 25


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    say(f"tlbtrap: warning: {text}")


def is_in_background(terminal: int) -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(terminal) != os.getpgrp()
    return False


class Progress:
    """What a long step is doing, and for how long it has run."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._detail = ""
        self._start = time.monotonic()

    def update(self, text: str) -> None:
        self._detail = text

    def __str__(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        detail = f": {self._detail}" if self._detail else ""
        return f"{self._label}{detail} ({minutes}:{seconds:02})"


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """Show a spinner on a terminal; elsewhere a line now, and one at each heartbeat."""
    state = Progress(label)
    with _spinner(state) if sys.stderr.isatty() else _heartbeat(label, state):
        yield state


@contextmanager
def _spinner(state: Progress) -> Iterator[None]:
    # Importing rich takes seconds inside the VM, so only a terminal pays for it.
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")

    def render() -> Spinner:
        spinner.update(text=Text(str(state)))
        return spinner

    console = Console(stderr=True)
    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False):
        yield
    say(str(state))


@contextmanager
def _heartbeat(label: str, state: Progress) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            say(str(state))

    say(f"{label}...")
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
