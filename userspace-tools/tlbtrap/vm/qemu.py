"""Builds QEMU's command line, with virtme-ng, and manages the QEMU process."""

import os
import shlex
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from tlbtrap import host
from tlbtrap.vm import balloon, guest
from tlbtrap.vm.errors import VmError
from tlbtrap.vm.options import VmOptions, mebibytes
from tlbtrap.vm.protocol import PORT_NAME

BOOT_ARGS = (
    "panic_on_warn=1",
    "oops=panic",
    "softlockup_panic=1",
    "softlockup_all_cpu_backtrace=1",
    "loglevel=5",  # warnings and worse
    "9p.noowners=1",
    "root=/dev/root",
    f"rootflags={guest.CACHED}",
)
# The clock that counts instructions skips idle time, so a short wait for the host can look like a
# task that has hung for minutes.
COUNTING_BOOT_ARGS = ("sysctl.kernel.hung_task_timeout_secs=0",)
# Under KVM, virtme-ng would leave QEMU its default machine, i440fx, which splits memory around 4
# GiB at a different address.
MACHINE = "q35"
# Fast strings are off. With them, Linux and glibc clear and copy by bytes, and TCG
# loops over each byte.
EMULATED_CPU = "max,erms=off,fsrm=off"
# The agent's port, and the ports that a host relays for its guest. Port 0 is kept for a console.
MAX_PORTS = 5
# The memory that --reclaim-io-gap leaves below 4 GiB: enough for Linux to boot.
BELOW_IO_GAP = "256M"
# No memory below 4 GiB can be movable, so with Contiguitas the VM has only as much there as the
# unmovable region starts with.
BELOW_GAP_FOR_CONTIGUITAS = "512M"
# No device of the VM needs the 64 MiB of bounce buffers.
CONTIGUITAS_BOOT_ARGS = ("swiotlb=noforce",)

Ports = Mapping[str, socket.socket]  # by the name of their chardev


def accelerator(count_instructions: bool) -> host.Accelerator:
    return "tcg" if count_instructions else host.accelerator()


def version() -> str:
    banner = _output_of([str(host.qemu()), "--version"])
    return banner.partition("\n")[0].removeprefix("QEMU emulator version ")


class Boot(NamedTuple):
    image: Path
    script: str
    shares: Sequence[guest.Share]  # the share of the tools comes first
    console: Path | None  # None leaves the console's chardev to the caller
    count_instructions: bool


def command_line(
    options: VmOptions, boot: Boot, accelerator: host.Accelerator, with_cpu: bool = True
) -> list[str]:
    """Returns QEMU's command line. The caller must add a chardev for each port."""
    image, script, shares, console, count_instructions = boot
    ours = [*BOOT_ARGS, *(COUNTING_BOOT_ARGS if count_instructions else ())]
    has_regions = any(arg.startswith("contiguitas=") for arg in options.boot_args)
    ours += CONTIGUITAS_BOOT_ARGS if has_regions else ()
    boot_args = [*ours, f"PATH={_idle_services()}", *options.boot_args]
    # virtme-run only prints the command, so that QEMU is our own child, to kill and to wait for.
    virtme = [
        *(str(host.virtme_run()), "--dry-run", "--show-command", f"--qemu-bin={host.qemu()}"),
        *(f"--kimg={image}", "--mods=none", "--force-9p", f"--overlay-rwdir={guest.SCRATCH}"),
        *(f"--memory={options.memory.upper()}", f"--cpus={options.cpus}", "--name=tlbtrap"),
        *(["--disable-kvm"] if accelerator != "kvm" else []),
        *(f"--kopt={arg}" for arg in boot_args),
        f"--script-sh={script}",
    ]
    command = _without_stdio(shlex.split(_output_of(virtme)))
    command += ["-machine", MACHINE]
    # The vCPUs' threads get names, by which top shows them and a script can pin them.
    command += ["-name", "debug-threads=on"]
    command += ["-device", f"virtio-serial-pci,max_ports={MAX_PORTS}"]
    command += ["-device", f"virtserialport,chardev=agent,name={PORT_NAME}"]
    if console:
        command += ["-chardev", f"file,id=console,path={escape(console)}"]
    if options.self_balloon:
        command += balloon.arguments(mebibytes(options.memory), mebibytes(options.self_balloon))
    if options.reclaim_io_gap or has_regions:
        below = BELOW_IO_GAP if options.reclaim_io_gap else BELOW_GAP_FOR_CONTIGUITAS
        command += ["-machine", f"max-ram-below-4g={below}"]
    if count_instructions:
        command += ["-icount", "shift=0,sleep=off"]
    if options.qemu_cpu and with_cpu:
        command += ["-cpu", options.qemu_cpu]
    for share in shares:
        access = "security_model=none,multidevs=remap" + ("" if share.writable else ",readonly=on")
        command += ["-fsdev", f"local,id={share.tag},path={escape(share.host_path)},{access}"]
        command += ["-device", f"virtio-9p-pci,fsdev={share.tag},mount_tag={share.tag}"]
    return command


class Process(Protocol):
    def wait(self, seconds: float) -> int | None:
        """Returns QEMU's exit status, or None if it still runs after `seconds`."""

    def messages(self) -> str:
        """Returns what QEMU has printed, on one line, without its warnings."""

    def kill(self) -> None: ...


class Qemu:
    """A running QEMU that cannot outlive this process, however this process ends."""

    def __init__(self, command: Sequence[str], ports: Ports) -> None:
        command = list(command)
        for name, port in ports.items():
            command += ["-chardev", f"socket,id={name},fd={port.fileno()}"]
        self._messages = os.memfd_create("qemu-messages")
        # The guard is a shell that kills its process group, with QEMU in it, when its input closes.
        # That happens even if we die of SIGKILL, and a healthy guest syncs and stops within the
        # guard's one second of delay. The separate group also keeps the terminal's Ctrl-C from
        # QEMU.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read -r _ || sleep 1; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._messages,
            stderr=self._messages,
            pass_fds=[port.fileno() for port in ports.values()],
            process_group=self._guard.pid,
        )

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def messages(self) -> str:
        lines = os.pread(self._messages, 65536, 0).decode(errors="replace").splitlines()
        return "; ".join(line.strip() for line in lines if line and ": warning: " not in line)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._guard.communicate(b"\n")
        os.close(self._messages)


def _without_stdio(command: Sequence[str]) -> list[str]:
    """Drop virtme-ng's ports and the console's back end, so that its init uses the console."""
    kept: list[str] = []
    for word in command:
        if kept[-1:] == ["-chardev"] or word.startswith(("virtio-serial-", "virtserialport,")):
            kept.pop()
        else:
            kept.append(word)
    return kept


def _idle_services() -> Path:
    """Returns a folder with stubs of udevadm and systemd-tmpfiles, for virtme-ng's init.

    The real programs would take most of the boot's time, and the guest needs no more than devtmpfs
    gives.
    """
    folder = guest.own_folder() / "idle-services"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("systemd-tmpfiles", "udevadm"):
        with suppress(FileExistsError):
            (folder / name).symlink_to("/bin/true")
    return folder


def escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def _output_of(command: Sequence[str]) -> str:
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": ":surrogateescape"},
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"status {result.returncode}"
        raise VmError(f"{Path(command[0]).name} failed: {reason}")
    return os.fsdecode(result.stdout)
