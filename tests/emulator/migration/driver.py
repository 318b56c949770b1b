"""The model's C interface in Python, by way of a pipe to driver.c."""

import select
import subprocess
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

LINES = 64
WORDS = 8  # in a line
REPLY_TIMEOUT_S = 30


class Count(IntEnum):
    PRIVATE_HITS = 0
    PRIVATE_WRITE_BACKS = 1
    LLC_WRITE_BACKS = 2
    REDIRECTED = 3
    FORWARDED = 4
    NACKS = 5
    ALIASES_DROPPED = 6
    LINES_COPIED = 7
    LINES_SKIPPED = 8
    TABLE_FULL = 9
    CLEARS = 10


class Config(NamedTuple):
    cacheable: bool = False
    cores: int = 2
    slices: int = 1
    pages: int = 1
    pinned: int = 0
    frames: int = 4
    tlb_entries: int = 4
    private_lines: int = 16
    slice_lines: int = 16


class Machine:
    """Each of driver.c's verbs is a method. An access takes (agent, page or frame, word)."""

    def __init__(self, driver: Path, config: Config) -> None:
        command = [driver, *(str(int(size)) for size in config)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __getattr__(self, verb: str) -> Callable[..., int]:
        return partial(self._ask, verb)

    def _ask(self, verb: str, *numbers: int) -> int:
        print(verb, *map(int, numbers), file=self.process.stdin, flush=True)
        if not select.select([self.process.stdout], [], [], REPLY_TIMEOUT_S)[0]:
            self.process.kill()
        reply = self.process.stdout.readline()
        assert reply, f"the driver died in {verb}{numbers}"
        return int(reply)

    def copy(self, frame: int, lines: int = LINES) -> None:
        for _ in range(lines):
            assert self.copy_line(frame) > 0

    def close(self) -> None:
        self.process.communicate(timeout=REPLY_TIMEOUT_S)
        assert self.process.returncode == 0
