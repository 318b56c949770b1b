"""Keeps QEMU and the real kernel's source from a test that lacks the marker `vm`.

It works through the environment, so it also holds for the commands that the test starts.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

COMPLAINT = "this test starts QEMU, so it needs @pytest.mark.vm"
# A build refuses a source that does not exist, and quotes its name.
NO_SOURCE = "/this-test-builds-the-kernel-so-it-needs-pytest.mark.vm"


class WithoutVm:
    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="tlbtrap-without-vm-")
        self._attempt = Path(self._folder.name, "attempt")
        qemu = Path(self._folder.name, "qemu-system-x86_64")
        note = shlex.quote(str(self._attempt))
        qemu.write_text(f"#!/bin/sh\n: >{note}\necho '{COMPLAINT}' >&2\nexit 1\n")
        qemu.chmod(0o755)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", self._folder.name, prepend=os.pathsep)
            patch.setenv("TLBTRAP_LINUX", NO_SOURCE)
            yield

    def check(self) -> None:
        """Fail even a test that expected its command to fail, for some other reason."""
        if self._attempt.exists():
            self._attempt.unlink()
            pytest.fail(COMPLAINT, pytrace=False)

    def close(self) -> None:
        self._folder.cleanup()
