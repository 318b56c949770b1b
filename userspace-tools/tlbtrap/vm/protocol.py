"""Sends and receives frames on the agent's port. tlbtrap-agent's protocol.h describes them."""

import os
import select
import socket
import struct
from collections import deque
from enum import IntEnum, auto
from typing import NamedTuple

from tlbtrap.vm.errors import Disconnected

PORT_NAME = "tlbtrap.agent"
DATA_MAX = 65536
HEARTBEAT_SECONDS = 1

HEADER = struct.Struct("<HHI")  # type, arg, size
JOB_REQUEST = struct.Struct("<IIIIHH")  # wiring, umask, argc, envc, rows, columns
WINDOW_SIZE = struct.Struct("<HH4x")  # rows, columns

STDIN, STDOUT, STDERR = range(3)

Argument = str | bytes | os.PathLike[str]


class FrameType(IntEnum):
    MOUNT = 1
    INSTALL = auto()
    LOAD_MODULE = auto()
    READ = auto()
    WRITE = auto()
    JOB = auto()
    DONE = auto()
    FAILED = auto()
    HEARTBEAT = auto()
    DATA = auto()
    ACK = auto()
    CLOSE = auto()
    RESIZE = auto()


class Wiring(IntEnum):
    PIPES = 0
    MERGED_PIPES = auto()
    TERMINAL = auto()


class Frame(NamedTuple):
    type: int
    arg: int = 0
    payload: bytes = b""


def pack_strings(*strings: Argument) -> bytes:
    encoded = [os.fsencode(string) for string in strings]
    if any(b"\0" in string for string in encoded):
        raise ValueError("embedded null byte")
    return b"".join(string + b"\0" for string in encoded)


class Channel:
    """Carries frames over a socket. No method blocks, because the guest may hang at any time."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._outgoing = bytearray()
        self._incoming = bytearray()
        self.received: deque[Frame] = deque()

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, frame: Frame) -> None:
        self._outgoing += HEADER.pack(frame.type, frame.arg, len(frame.payload)) + frame.payload

    def poll_events(self) -> int:
        return select.POLLIN | (select.POLLOUT if self._outgoing else 0)

    def transfer(self, events: int) -> None:
        """Do the reading and writing that poll() has found possible."""
        try:
            if events & ~select.POLLOUT:
                self._read()
            elif events:
                del self._outgoing[: self._socket.send(self._outgoing)]
        except ConnectionError:
            raise Disconnected from None

    def _read(self) -> None:
        data = self._socket.recv(4 * DATA_MAX)
        if not data:
            raise Disconnected
        self._incoming += data
        while len(self._incoming) >= HEADER.size:
            kind, arg, size = HEADER.unpack_from(self._incoming)
            end = HEADER.size + size
            if len(self._incoming) < end:
                break
            self.received.append(Frame(kind, arg, bytes(self._incoming[HEADER.size : end])))
            del self._incoming[:end]
