"""The host's ends of a command's standard streams: in memory, or our own descriptors."""

import errno
import os
import select
import stat
from typing import Protocol

from tlbtrap.terminal import ui
from tlbtrap.vm.errors import VmError
from tlbtrap.vm.protocol import DATA_MAX


class Source(Protocol):
    fd: int | None  # the descriptor to poll before each read; None if a read never blocks

    def read(self) -> bytes | None:
        """Returns some input, b"" at the end of the input, or None if none can be read now."""

    def is_available(self) -> bool: ...


class Sink(Protocol):
    fd: int | None  # the descriptor to poll before each write; None if a write never blocks

    def write(self, data: memoryview) -> int:
        """Take some of the data and return how much, or raise BrokenPipeError."""


class MemorySource:
    fd: int | None = None

    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def is_available(self) -> bool:
        return True

    def read(self) -> bytes:
        chunk, self._rest = self._rest[:DATA_MAX], self._rest[DATA_MAX:]
        return bytes(chunk)


class MemorySink:
    fd: int | None = None

    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: memoryview) -> int:
        self.data += data
        return len(data)


class FileSource:
    def __init__(self, fd: int) -> None:
        self.fd: int | None = fd
        self._fd = fd

    def is_available(self) -> bool:
        """Whether the input may be read now.

        A background job that read its terminal would be stopped, even if CMD wants no input.
        """
        return not ui.is_in_background(self._fd)

    def read(self) -> bytes | None:
        try:
            return os.read(self._fd, DATA_MAX)
        except BlockingIOError:
            return None
        except OSError as error:
            # nohup leaves an unreadable descriptor, and a terminal may hang up.
            if error.errno in (errno.EBADF, errno.EIO):
                return b""
            raise VmError(f"cannot read the command's input: {error.strerror}") from None


class FileSink:
    def __init__(self, fd: int) -> None:
        self.fd: int | None = fd
        self._fd = fd
        # Other processes share the descriptor, so it cannot be made non-blocking. After
        # poll() a pipe takes PIPE_BUF bytes without blocking.
        self._limit = DATA_MAX if stat.S_ISREG(os.fstat(fd).st_mode) else select.PIPE_BUF

    def write(self, data: memoryview) -> int:
        try:
            return os.write(self._fd, data[: self._limit])
        except BlockingIOError:
            return 0
        except ConnectionError:
            raise BrokenPipeError from None
        except OSError as error:
            raise VmError(f"cannot write the command's output: {error.strerror}") from None


def fill_closed_standard_streams() -> None:
    """Open /dev/null on any closed standard stream.

    Otherwise, after `<&-`, our next socket would become descriptor 0 and be taken for input.
    """
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)
