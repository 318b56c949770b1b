"""Waits for the guest's agent, and watches meanwhile for a guest that hangs or has failed."""

import math
import select
import time
from collections.abc import Mapping

from tlbtrap.vm.console import Console
from tlbtrap.vm.errors import Disconnected, GuestFailure
from tlbtrap.vm.protocol import HEARTBEAT_SECONDS, Channel, Frame, FrameType

TICK_SECONDS = 0.25
# This is longer than the kernel's soft-lockup detector takes, so that the detector reports first:
# it can say where the guest hangs.
HANG_SECONDS = 60.0
BOOT_SECONDS = 300.0
# The heartbeat follows the guest's clock, which runs slow when it counts instructions.
COUNTING_SLOWDOWN = 10


class Link:
    def __init__(self, channel: Channel, console: Console, count_instructions: bool) -> None:
        self.channel = channel
        self._console = console
        self._silent_seconds = 0.0
        self._next_scan = 0.0
        self._booted = False
        self._slowdown = COUNTING_SLOWDOWN if count_instructions else 1

    def is_healthy(self) -> bool:
        """Whether the agent can be expected to shut the guest down."""
        heard_lately = self._silent_seconds < 3 * HEARTBEAT_SECONDS * self._slowdown
        return self._booted and heard_lately and not self._console.complaint()

    def await_boot(self) -> None:
        while not self.channel.received:
            self._wait({}, BOOT_SECONDS)
        self.channel.received.popleft()
        self._booted = True

    def request(self, kind: FrameType, payload: bytes) -> tuple[int, bytes]:
        """Send a request. Returns the DONE frame's number, and the data that came before it."""
        self.channel.send(Frame(kind, payload=payload))
        data = bytearray()
        while True:
            frame = self.receive()
            if frame is None:
                self.wait({})
            elif frame.type == FrameType.DONE:
                return frame.arg, bytes(data)
            else:
                data += frame.payload

    def receive(self) -> Frame | None:
        """Returns the next frame that has arrived, if any."""
        if not self.channel.received:
            return None
        frame = self.channel.received.popleft()
        if frame.type == FrameType.FAILED:
            raise GuestFailure(frame.payload.decode(errors="replace"))
        return frame

    def wait(self, wanted: Mapping[int, int], *, agent_busy: bool = True) -> set[int]:
        """Serve the channel for at most a tick; return the wanted descriptors that are ready."""
        # An idle agent sends no heartbeat.
        return self._wait(wanted, HANG_SECONDS * self._slowdown if agent_busy else math.inf)

    def check_console(self) -> None:
        if complaint := self._console.complaint():
            raise GuestFailure(complaint)

    def _wait(self, wanted: Mapping[int, int], patience: float) -> set[int]:
        poller = select.poll()
        for fd, events in {**wanted, self.channel.fileno(): self.channel.poll_events()}.items():
            poller.register(fd, events)
        start = time.monotonic()
        ready = dict(poller.poll(TICK_SECONDS * 1000))
        now = time.monotonic()

        channel_events = ready.pop(self.channel.fileno(), 0)
        self.channel.transfer(channel_events)
        if channel_events & select.POLLIN or patience == math.inf:
            self._silent_seconds = 0.0
        else:
            # Count at most a tick: any more is time that this process spent stopped or starved.
            self._silent_seconds += min(now - start, TICK_SECONDS)
        if self._silent_seconds > patience:
            raise GuestFailure(f"the guest hangs: no sign of life for {patience:g} seconds")
        if now >= self._next_scan:
            self._next_scan = now + TICK_SECONDS
            self.check_console()
            if self._console.has_ended():
                raise Disconnected
        return set(ready)
