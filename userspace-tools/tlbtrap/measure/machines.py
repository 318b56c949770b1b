"""Gives one interface to the two places where a measurement runs: this machine and the test VM."""

import os
import signal
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Protocol

from tlbtrap import build
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import model_modules
from tlbtrap.terminal.text import printable
from tlbtrap.vm import Vm, VmOptions, create_vm, guest

RELAYED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)

_OOM_SCORE = Path("/proc/self/oom_score_adj")
_NOTE_HEADER = struct.Struct("=III")  # an ELF note's name size, content size and type
_NT_GNU_BUILD_ID = 3


def tools_folder(model_files: build.ModelFiles = ()) -> Path:
    """Returns the folder of our static programs. The VM uses its host's, and never builds."""
    if not (given := guest.given_tools()):
        return build.build_model_tools(model_files) / "bin"
    if model_files:
        raise TlbtrapError(
            "a model cannot be built in here: start the VM with `tlbtrap vm --model-file PATH`, "
            "and every command in it has that model",
            status=2,
        )
    return given / "bin"


def path_as_in_the_vm() -> str:
    """Returns a PATH for the host, on which a name finds the same program as in the VM."""
    variables = dict(entry.split("=", 1) for entry in guest.environment(Path.cwd()))
    return variables["PATH"].replace(str(guest.BIN), str(tools_folder()), 1)


class Machine(Protocol):
    def run_tool(self, name: str, arguments: Sequence[str]) -> int:
        """Run one of our programs on this process's standard streams, and return its status."""

    def read(self, path: Path) -> str: ...

    def write(self, path: Path, text: str) -> None: ...

    def scratch_file(self) -> AbstractContextManager[Path]:
        """Provide an empty file in the machine's own file system."""

    def host_folder(self) -> AbstractContextManager[Path | None]:
        """Provide an empty host folder that the machine can write, so that files outlive a VM.

        The folder is None on this machine, and in a VM without an outbox.
        """

    def writable_path(self, path: Path) -> Path:
        """Returns the name under which the machine can write this host file."""

    def is_up(self) -> bool: ...

    def shortages(self) -> list[str]:
        """Returns the ways in which a VM ran out of memory while the latest tool ran."""

    def vm_options(self) -> dict[str, Any] | None: ...

    def provenance(self) -> dict[str, Any]: ...


class LocalMachine:
    def run_tool(self, name: str, arguments: Sequence[str]) -> int:
        # The measured program inherits every descriptor that the user gave us.
        process = subprocess.Popen([tools_folder() / name, *arguments], close_fds=False)
        with _escaping_oom_killer(), relaying_signals(process.send_signal):
            status = process.wait()
        return 128 - status if status < 0 else status

    def read(self, path: Path) -> str:
        return os.fsdecode(path.read_bytes())

    def write(self, path: Path, text: str) -> None:
        try:
            path.write_text(text)
        except PermissionError:
            raise TlbtrapError(f"cannot write {path}: that needs root") from None

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        # The file is in memory, so that the counts survive a program that fills the disk.
        with open(os.memfd_create("tlbtrap-measurement"), "rb") as file:
            yield Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")

    def host_folder(self) -> AbstractContextManager[None]:
        return nullcontext()

    def writable_path(self, path: Path) -> Path:
        return path

    def is_up(self) -> bool:
        return True

    def shortages(self) -> list[str]:
        return []

    def vm_options(self) -> None:
        return None

    def provenance(self) -> dict[str, Any]:
        kernel = {
            "release": os.uname().release,
            "build_id": _build_id(Path("/sys/kernel/notes")),
            "module_build_id": _build_id(Path("/sys/module/tlbtrap/notes/.note.gnu.build-id")),
        }
        return {"kernel": kernel, "accelerator": None}


class GuestMachine:
    """A running VM. It can serve any number of measurements, one after another."""

    def __init__(self, vm: Vm) -> None:
        self.vm = vm

    def run_tool(self, name: str, arguments: Sequence[str]) -> int:
        return self.vm.passthrough([name, *arguments])

    def read(self, path: Path) -> str:
        return os.fsdecode(self.vm.read_file(path))

    def write(self, path: Path, text: str) -> None:
        self.vm.write_file(path, text)

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        path = guest.RESULTS / os.urandom(6).hex()
        self.write(path, "")
        yield path  # the file disappears with the VM

    @contextmanager
    def host_folder(self) -> Iterator[Path | None]:
        if self.vm.outbox:
            with tempfile.TemporaryDirectory(dir=self.vm.outbox) as folder:
                yield Path(folder)
        else:
            yield None

    def writable_path(self, path: Path) -> Path:
        path = path.resolve()
        if self.vm.outbox and path.is_relative_to(self.vm.outbox):
            return guest.OUTBOX / path.relative_to(self.vm.outbox)
        if path.is_relative_to(self.vm.cwd):
            return path
        raise TlbtrapError(f"the VM cannot write {printable(path)}: it is in no writable share")

    def is_up(self) -> bool:
        return self.vm.running

    def shortages(self) -> list[str]:
        return self.vm.shortages.causes

    def vm_options(self) -> dict[str, Any]:
        return self.vm.options.describe()

    def provenance(self) -> dict[str, Any]:
        return self.vm.provenance


@contextmanager
def open_machine(
    vm_options: VmOptions | None, outbox: Path | None = None, model_files: build.ModelFiles = ()
) -> Iterator[Machine]:
    """Yield a VM that is booted for the block, or this machine if `vm_options` is None."""
    if vm_options:
        folder = nullcontext(outbox) if outbox else tempfile.TemporaryDirectory(prefix="tlbtrap-")
        with (
            folder as name,
            create_vm(vm_options, outbox=Path(name), model_files=model_files) as vm,
        ):
            yield GuestMachine(vm)
    else:
        with model_modules.loaded(model_files):
            yield LocalMachine()


@contextmanager
def relaying_signals(relay: Callable[[int], None]) -> Iterator[None]:
    """Pass signals on to a child, so that this process lives to save the child's counts."""
    with ExitStack() as stack:
        for number in RELAYED_SIGNALS:
            previous = signal.signal(number, lambda received, _: relay(received))
            stack.callback(signal.signal, number, previous)
        yield


@contextmanager
def _escaping_oom_killer() -> Iterator[None]:
    """Exempt this process from the OOM killer, because it has to save the result.

    Start any child before this, or the child would inherit the exemption.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # lowering the score needs a privilege
            score = _OOM_SCORE.read_text()
            _OOM_SCORE.write_text("-1000")
            stack.callback(_OOM_SCORE.write_text, score)
        yield


def _build_id(path: Path) -> str | None:
    """Returns the linker's hash of the running code, from a file of ELF notes."""
    with suppress(OSError, struct.error):
        notes = path.read_bytes()
        while notes:
            name_size, size, kind = _NOTE_HEADER.unpack_from(notes)
            name, notes = _split_padded(notes[_NOTE_HEADER.size :], name_size)
            content, notes = _split_padded(notes, size)
            if (name, kind) == (b"GNU\0", _NT_GNU_BUILD_ID):
                return content.hex()
    return None


def _split_padded(data: bytes, size: int) -> tuple[bytes, bytes]:
    return data[:size], data[size + -size % 4 :]
