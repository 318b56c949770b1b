"""Starts one command in the guest, and relays its streams until it ends."""

import os
import select
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tlbtrap.vm import guest, terminal
from tlbtrap.vm.errors import Overdue
from tlbtrap.vm.link import Link
from tlbtrap.vm.protocol import (
    JOB_REQUEST,
    STDIN,
    WINDOW_SIZE,
    Argument,
    Frame,
    FrameType,
    Wiring,
    pack_strings,
)
from tlbtrap.vm.streams import Sink, Source


class Job:
    def __init__(
        self,
        argv: Sequence[Argument],
        cwd: Path,
        wiring: Wiring,
        source: Source,
        sinks: Mapping[int, Sink],
    ) -> None:
        if isinstance(argv, str | bytes) or not argv:
            raise ValueError("a command is a non-empty list of arguments")
        self._wiring = wiring
        self._source = source
        self._sinks = sinks
        self._window = terminal.size() if wiring == Wiring.TERMINAL else (0, 0)
        environment = guest.environment(cwd)
        fields = JOB_REQUEST.pack(wiring, _umask(), len(argv), len(environment), *self._window)
        self._request = Frame(FrameType.JOB, 0, fields + pack_strings(cwd, *argv, *environment))
        self._wants_input = True
        self._unwritten: dict[int, memoryview] = {}  # output yet to be written, by stream
        self._status: int | None = None

    def run(self, link: Link, timeout: float | None) -> int:
        start = time.monotonic()
        link.channel.send(self._request)
        ready: set[int | None] = {None}
        while True:
            while frame := link.receive():
                self._handle(frame)
            self._relay_output(link, ready)
            if self._status is None:
                self._relay_input(link, ready)
                self._relay_window_size(link)
            elif not self._unwritten:
                return self._status
            if timeout is not None and time.monotonic() - start > timeout:
                raise Overdue(f"the command timed out after {timeout:g} seconds")
            # None stands for the streams in memory, which are always ready.
            ready = {None, *link.wait(self._wanted(), agent_busy=self._status is None)}

    def _handle(self, frame: Frame) -> None:
        if frame.type == FrameType.DATA:
            self._unwritten[frame.arg] = memoryview(frame.payload)
        elif frame.type == FrameType.ACK:
            self._wants_input = True
        elif frame.type == FrameType.DONE:
            self._status = frame.arg
            self._wants_input = False

    def _wanted(self) -> dict[int, int]:
        wanted = {self._sinks[stream].fd: select.POLLOUT for stream in self._unwritten}
        if self._wants_input and self._source.is_available():
            wanted[self._source.fd] = select.POLLIN
        return {fd: events for fd, events in wanted.items() if fd is not None}

    def _relay_input(self, link: Link, ready: set[int | None]) -> None:
        if not self._wants_input or self._source.fd not in ready:
            return
        data = self._source.read()
        if data is not None:
            link.channel.send(Frame(FrameType.DATA if data else FrameType.CLOSE, STDIN, data))
            self._wants_input = False

    def _relay_output(self, link: Link, ready: set[int | None]) -> None:
        for stream, data in list(self._unwritten.items()):
            sink = self._sinks[stream]
            if sink.fd not in ready:
                continue
            try:
                rest, reply = data[sink.write(data) :], FrameType.ACK
            except BrokenPipeError:
                rest, reply = data[:0], FrameType.CLOSE
            if rest:
                self._unwritten[stream] = rest
            else:
                del self._unwritten[stream]
                link.channel.send(Frame(reply, stream))

    def _relay_window_size(self, link: Link) -> None:
        if self._wiring == Wiring.TERMINAL and (window := terminal.size()) != self._window:
            self._window = window
            link.channel.send(Frame(FrameType.RESIZE, STDIN, WINDOW_SIZE.pack(*window)))


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
