"""Manages the VM's life: builds, boots, runs commands, shuts down, and explains any failure."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self

from tlbtrap import build, host
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui
from tlbtrap.vm import balloon, guest, qemu, terminal, threads
from tlbtrap.vm.console import Console
from tlbtrap.vm.errors import Disconnected, GuestFailure, Overdue, VmError, VmTimeout
from tlbtrap.vm.job import Job
from tlbtrap.vm.link import Link
from tlbtrap.vm.options import VmOptions, mebibytes
from tlbtrap.vm.protocol import (
    STDERR,
    STDIN,
    STDOUT,
    Argument,
    Channel,
    FrameType,
    Wiring,
    pack_strings,
)
from tlbtrap.vm.shortage import Shortages
from tlbtrap.vm.streams import (
    FileSink,
    FileSource,
    MemorySink,
    MemorySource,
    fill_closed_standard_streams,
)

SHUTDOWN_SECONDS = 120
# How long the guest gets to write its files out, after a timeout or an interrupt.
SYNC_SECONDS = 30
# How long a guest whose kernel has failed gets to finish its backtrace.
GRACE_SECONDS = 3


class _Boot(NamedTuple):
    qemu: qemu.Process
    link: Link


class Vm:
    """The test VM. `with Vm(options) as vm:` boots it, and after any VmError it has stopped.

    `kernel` takes the place of the checkout's own. With `count_instructions` the VM runs under TCG,
    and its clocks advance by one nanosecond for each instruction. `outbox` is a second folder that
    the guest can write, as guest.OUTBOX. The guest's module and tools also have the models of
    `model_files`.
    """

    provenance: dict[str, Any]

    def __init__(
        self,
        options: VmOptions | None = None,
        cwd: Path | None = None,
        *,
        kernel: build.Kernel | None = None,
        count_instructions: bool = False,
        outbox: Path | None = None,
        model_files: build.ModelFiles = (),
    ) -> None:
        self.options = options or VmOptions()
        if count_instructions and self.options.cpus != 1:
            raise VmError("counting instructions needs cpus=1, as all CPUs share one clock")
        self.count_instructions = count_instructions
        self._kernel = kernel
        self._model_files = model_files
        self.cwd = guest.working_directory(cwd)
        self.outbox = outbox.resolve() if outbox else None
        self.shortages = self._new_shortages()  # the memory shortages of the latest command
        self._boot: _Boot | None = None
        self._monitor: balloon.Monitor | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None or isinstance(error, Exception):
            self.stop()  # a kernel warning outranks the error that it may have caused
        else:
            self._abandon()

    @property
    def running(self) -> bool:
        return self._boot is not None

    @property
    def console_log(self) -> Path:
        """The latest boot's log. It outlives the VM only after a failure."""
        return self.console.path

    def start(self) -> None:
        if self.running:
            raise RuntimeError("the VM is already running")
        fill_closed_standard_streams()
        self.shortages.forget()
        self.accelerator = qemu.accelerator(self.count_instructions)
        machine = {"accelerator": self.accelerator, "qemu": qemu.version()}
        # When QEMU counts instructions, it always uses one thread.
        if self.accelerator == "tcg" and not self.count_instructions:
            machine["tcg_threads"] = threads.choose()
        host.virtme_run()
        host.require(host.Job.VM)
        given = guest.given_tools()
        tools = guest.tools_share(given or build.build_model_tools(self._model_files))
        kernel = self._kernel or (
            build.load_kernel(given / "kernel")
            if given
            else build.build_kernel(self.options.debug_kernel)
        )
        self.provenance = {"kernel": kernel.provenance, **machine}
        shares = self._shares(kernel)
        modules = [guest.KERNEL / kernel.module.name] if kernel.module else []
        if self._model_files:
            folder = build.build_model_modules(self._model_files, kernel)
            shares.append(guest.Share("models", folder, guest.MODELS))
            modules += [guest.MODELS / f"{file.module}.ko" for file in self._model_files]

        on_terminal = os.isatty(STDERR)
        with ui.progress("Booting the VM") if on_terminal else nullcontext():
            self._launch(kernel.image, tools, shares)
            with self._supervised() as link:
                link.await_boot()
                for share in shares:
                    mount = pack_strings(share.tag, share.guest_path, share.mount_options)
                    link.request(FrameType.MOUNT, mount)
                launcher = pack_strings(guest.LAUNCHER, guest.launcher_script())
                link.request(FrameType.INSTALL, launcher)
                for module in modules:
                    link.request(FrameType.LOAD_MODULE, pack_strings(module))

    def stop(self) -> None:
        """Shut down, and fail if the kernel has complained at any time."""
        if not self._boot:
            return
        self.check()
        process = self._boot.qemu
        with self._supervised() as link:
            link.channel.close()  # the agent shuts the guest down when its port closes
            status = process.wait(SHUTDOWN_SECONDS)
            if status is None:
                raise GuestFailure(f"the guest hangs: not shut down in {SHUTDOWN_SECONDS} seconds")
            if status:
                raise Disconnected
        self._abandon()

    def check(self) -> None:
        """Fail if the kernel has complained or the VM has died since the last command."""
        with self._supervised():
            if self._boot and self._boot.qemu.wait(0) is not None:
                raise Disconnected

    def run(
        self, argv: Sequence[Argument], *, input: bytes = b"", timeout: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command and capture its output. The timeout defaults to the options' own."""
        stdout, stderr = MemorySink(), MemorySink()
        sinks = {STDOUT: stdout, STDERR: stderr}
        status = self._run(Job(argv, self.cwd, Wiring.PIPES, MemorySource(input), sinks), timeout)
        return subprocess.CompletedProcess(argv, status, bytes(stdout.data), bytes(stderr.data))

    def read_file(self, path: Path) -> bytes:
        """Returns a guest file's content.

        This and `write_file` start no process, so they work in a guest that is out of memory.
        """
        return self._use_file(FrameType.READ, path)

    def write_file(self, path: Path, text: str) -> None:
        self._use_file(FrameType.WRITE, path, text)

    def _use_file(self, kind: FrameType, path: Path, *text: str) -> bytes:
        request = pack_strings(self.cwd / path, *text)
        with self._supervised() as link:
            error, data = link.request(kind, request)
        if error:
            raise TlbtrapError(f"the VM cannot {kind.name.lower()} {path}: {os.strerror(error)}")
        return data

    @property
    def can_self_balloon(self) -> bool:
        return self._monitor is not None

    def self_balloon(self) -> None:
        """Trade the options' amount of free memory for one new contiguous run, once in a boot."""
        if not (self._monitor and self.options.self_balloon):
            raise VmError("the VM was not booted for self-ballooning, or has done it")
        with closing(self._monitor) as monitor:
            self._monitor = None
            balloon.exchange(self, monitor, mebibytes(self.options.self_balloon) << 20)

    def passthrough(self, argv: Sequence[Argument]) -> int:
        """Run a command on this process's standard streams, and return its status."""
        # If our stdout and stderr are one file, one pipe for both keeps the order of their lines.
        merged = os.path.sameopenfile(STDOUT, STDERR)
        return self._run_on_our_streams(argv, Wiring.MERGED_PIPES if merged else Wiring.PIPES)

    def shell(self) -> int:
        """Run bash: on a terminal in the guest if our input is a terminal, or else on pipes."""
        if not os.isatty(STDIN):
            return self.passthrough(["bash"])
        self.shortages.on_raw_terminal = os.isatty(STDERR)
        try:
            with terminal.raw_mode():
                return self._run_on_our_streams(["bash"], Wiring.TERMINAL)
        finally:
            self.shortages.on_raw_terminal = False

    def _run_on_our_streams(self, argv: Sequence[Argument], wiring: Wiring) -> int:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        sinks: Mapping[int, FileSink] = {fd: FileSink(fd) for fd in (STDOUT, STDERR)}
        return self._run(Job(argv, self.cwd, wiring, FileSource(STDIN), sinks), None)

    def _run(self, job: Job, timeout: float | None) -> int:
        with self._supervised() as link:
            self.shortages.forget()
            return job.run(link, self.options.timeout if timeout is None else timeout)

    def _shares(self, kernel: build.Kernel) -> list[guest.Share]:
        return guest.other_shares(kernel.dir, self.cwd, self.outbox)

    def _new_shortages(self) -> Shortages:
        return Shortages("the VM", "--memory", self.options.memory)

    def _new_console(self) -> Console:
        return Console(guest.own_folder() / "console", self.shortages.note)

    def _spawn(self, boot: qemu.Boot, ports: qemu.Ports) -> qemu.Process:
        if self.options.host:
            raise ValueError("options with a host are for a NestedVm")
        return qemu.Qemu(self._command_line(boot), ports)

    def _command_line(self, boot: qemu.Boot) -> list[str]:
        command = qemu.command_line(self.options, boot, self.accelerator)
        # When instructions are counted the CPU keeps its fast strings, so that the count is of the
        # code that a real CPU would run.
        if self.accelerator == "tcg" and not self.options.qemu_cpu and not boot.count_instructions:
            command += ["-cpu", qemu.EMULATED_CPU]
        if mode := self.provenance.get("tcg_threads"):
            command += ["-accel", f"tcg,thread={mode}"]
        return command

    def _launch(self, image: Path, tools: guest.Share, shares: Sequence[guest.Share]) -> None:
        self.console = self._new_console()
        counting = self.count_instructions
        names = ["agent", *(["monitor"] if self.options.self_balloon else [])]
        pairs = {name: socket.socketpair() for name in names}
        try:
            script = guest.agent_script(tools)
            boot = qemu.Boot(image, script, [tools, *shares], self.console_log, counting)
            link = Link(Channel(pairs["agent"][0]), self.console, counting)
            process = self._spawn(boot, {name: theirs for name, (_, theirs) in pairs.items()})
            self._boot = _Boot(process, link)
            self._monitor = balloon.Monitor(pairs["monitor"][0]) if "monitor" in pairs else None
        except BaseException:
            for ours, _ in pairs.values():
                ours.close()
            self.console_log.unlink()
            raise
        finally:
            for _, theirs in pairs.values():
                theirs.close()

    @contextmanager
    def _supervised(self) -> Iterator[Link]:
        """Yield the link to the agent, and stop the VM if the block ends with any exception."""
        if not self._boot:
            raise VmError("the VM is not running")
        boot = self._boot
        try:
            yield boot.link
            boot.link.check_console()
        except GuestFailure as failure:
            status, messages = self._halt(boot)
            cause = self._diagnose(failure, status, messages)
            if self.shortages.causes:
                cause = self.shortages.explain(cause)
            only_late = isinstance(failure, Overdue) and not self.console.complaint()
            error = VmTimeout if only_late else VmError
            raise error(f"{cause} (console log: {self.console_log})") from None
        except BaseException:
            self._abandon()
            raise

    def _halt(self, boot: _Boot) -> tuple[int | None, str]:
        """Stop QEMU. Returns its status, or None if it had to be killed, and its messages."""
        self._boot = None
        if self._monitor:
            self._monitor.close()
            self._monitor = None
        try:
            boot.link.channel.close()
            seconds = SYNC_SECONDS if boot.link.is_healthy() else GRACE_SECONDS
            return boot.qemu.wait(seconds), boot.qemu.messages()
        finally:
            boot.qemu.kill()

    def _abandon(self) -> None:
        if self._boot:
            self._halt(self._boot)
            if not self.console.complaint():
                self.console_log.unlink(missing_ok=True)

    def _diagnose(self, failure: GuestFailure, status: int | None, messages: str) -> str:
        if complaint := self.console.complaint():
            return f"the guest kernel failed: {complaint}"
        if not isinstance(failure, Disconnected):
            return str(failure)
        if status == -signal.SIGKILL:
            return "QEMU was killed by signal 9; if this machine ran out of memory, lower --memory"
        if status and status < 0:
            return f"QEMU was killed by signal {-status}"
        if status or messages:
            return f"QEMU failed: {messages or f'status {status}'}"
        last_words = self.console.last_message
        return "the VM stopped unexpectedly" + (f": {last_words}" if last_words else "")
