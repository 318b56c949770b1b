"""Takes repeated looks at memory, and keeps a bounded number of them."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from tlbtrap.analysis.scan import figures, machine
from tlbtrap.analysis.scan.file import MAX_SAMPLES, Scan


class Series:
    def __init__(self, provenance: dict[str, Any], proc: Path = machine.PROC) -> None:
        self._provenance, self._proc = provenance, proc
        self._start = time.monotonic()
        self._kept: list[dict[str, int]] = []
        self._taken, self._stride = 0, 1

    def add(self) -> None:
        time_ms = round(1000 * (time.monotonic() - self._start))
        memory = machine.read(self._proc)
        look = figures.look(memory)
        sample = {"time_ms": time_ms, **look.figures}
        # One assignment, so that an interrupt cannot leave parts of two different looks.
        self._last = Scan(
            self._provenance, look.figures, look.gigabytes, memory.contiguitas, [sample]
        )
        if self._taken % self._stride == 0:
            self._kept.append(sample)
        self._taken += 1
        if len(self._kept) == MAX_SAMPLES:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def go_on(self, interval: float, duration: float) -> None:
        due = self._start + interval
        while due <= self._start + duration:
            time.sleep(max(due - time.monotonic(), 0))
            self.add()
            due = max(due + interval, time.monotonic())

    def scan(self) -> Scan:
        (last,) = self._last.samples
        earlier = [sample for sample in self._kept if sample is not last]
        return replace(self._last, samples=[*earlier, last])
