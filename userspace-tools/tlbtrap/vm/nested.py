"""Runs a guest under our KVM: in a host that is itself a VM, or on this machine if it is patched.

The host only relays the guest's ports, so the guest's agent talks to us as any VM's does.
"""

import math
import os
import re
import shlex
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tlbtrap import build, host
from tlbtrap.policies import THP_SWITCH
from tlbtrap.vm import guest, qemu
from tlbtrap.vm.console import Console
from tlbtrap.vm.errors import VmError
from tlbtrap.vm.host_options import HUGETLB_MIB, HostOptions
from tlbtrap.vm.machine import Vm
from tlbtrap.vm.options import CPUS_MAX, VmOptions, mebibytes
from tlbtrap.vm.shortage import Shortages

KVM_PARAMETERS = host.MODULES / "kvm/parameters"
# The papers' machines have four levels of page tables in both dimensions, so la57 is off.
EMULATED_CPU = f"{qemu.EMULATED_CPU},la57=off"
# QEMU 7.2's TCG lets a guest's XSETBV past KVM, which then gives the guest a wrong CPUID.
EMULATED_GUEST_CPU = "max,xsave=off,tsc-deadline=off"
# TCG may deliver an injected interrupt twice. It may also overlook an interrupt of the host's as a
# CPU enters the guest, and without a periodic tick that CPU could stay there for good.
SAFE_INTERRUPTS = "kvm_amd.exit_after_irq=1", "nohz=off", "highres=off"
POLL_SECONDS = 0.05

_RELAYED = guest.TOOLS / "guest"
_EXIT = re.compile(r"tlbtrap: QEMU ended with (\d+): ?(.*)")
# A shell function that finds a port's device. Without udev, the ports have no links by name.
_FIND_PORT = 'port() { for p in /sys/class/virtio-ports/*; do read -r n <$p/name && \
[ "$n" = tlbtrap.guest.$1 ] && echo /dev/${p##*/}; done; }'


def is_host() -> bool:
    """Whether this machine can itself be the host."""
    return host.TRAP_INTERFACE.exists() and host.accelerator() == "kvm"


class _HostVm(Vm):
    """The VM that hosts the guest. It relays each of the guest's ports and shares."""

    def __init__(self, guest_vm: "NestedVm", ports: qemu.Ports, shares: Sequence[guest.Share]):
        super().__init__(
            _host_vm_options(guest_vm.options), guest_vm.cwd, kernel=guest_vm.host_kernel
        )
        self._ports = {f"guest.{name}": port for name, port in ports.items()}
        self._guest_console = guest_vm.console_log
        self._relayed = [
            share._replace(tag=f"guest-{share.tag}", guest_path=_RELAYED / share.tag)
            for share in shares
        ]

    def _new_shortages(self) -> Shortages:
        return Shortages("the VM's host", "--host-memory", self.options.memory)

    def _shares(self, kernel: build.Kernel) -> list[guest.Share]:
        return [*super()._shares(kernel), *self._relayed]

    def _spawn(self, boot: qemu.Boot, ports: qemu.Ports) -> qemu.Process:
        command = self._command_line(boot)
        command += ["-chardev", f"file,id=guest.console,path={qemu.escape(self._guest_console)}"]
        for name in (*self._ports, "guest.console"):
            command += ["-device", f"virtserialport,chardev={name},name=tlbtrap.{name}"]
        return qemu.Qemu(command, {**ports, **self._ports})


class _GuestConsole(Console):
    """The guest's console. It also tells how the guest's QEMU ended, and of the host's failures."""

    host: Vm | None = None

    def complaint(self) -> str | None:
        in_host = self.host.console.complaint() if self.host and self.host.running else None
        return f"in the host: {in_host}" if in_host else super().complaint()

    def has_ended(self) -> bool:
        super().complaint()  # reads the new messages, which updates last_message
        return bool(_EXIT.search(self.last_message))


class _QemuInHost:
    def __init__(self, host_vm: Vm, console: _GuestConsole) -> None:
        self._host = host_vm
        self._console = console
        self._failure = ""

    def wait(self, seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        try:
            # Keep waiting even after a kernel complaint: the host has yet to relay the rest of it.
            while not self._console.has_ended():
                self._host.check()
                if time.monotonic() >= deadline:
                    return None
                time.sleep(POLL_SECONDS)
            self._host.stop()
        except VmError as error:
            self._failure = f"the host: {error}"
            return 1
        ended = _EXIT.search(self._console.last_message)
        return int(ended[1]) if ended else 1

    def messages(self) -> str:
        ended = _EXIT.search(self._console.last_message)
        return self._failure or (ended[2].strip() if ended else "")

    def kill(self) -> None:
        with suppress(VmError):
            self._host.stop()


class NestedVm(Vm):
    """A Vm whose options have a `host`. `host_kernel` replaces the host's usual kernel."""

    host_vm: Vm | None = None  # None if this machine is the host

    def __init__(
        self,
        options: VmOptions,
        cwd: Path | None = None,
        *,
        host_kernel: build.Kernel | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(options, cwd, **keywords)
        assert options.host
        self.host_options = options.host
        self.host_kernel = host_kernel
        self._in_place = is_host()
        if self._in_place:
            _check_this_machine(self.host_options)

    def start(self) -> None:
        super().start()
        self.provenance["host"] = self.host_vm.provenance["kernel"] if self.host_vm else None
        try:
            if self.host_options.disclose:
                self.on_host(f"echo 1 >{self.files_on_host}/disclose_frames")
        except BaseException:
            self._abandon()
            raise

    @property
    def qemu_pid(self) -> int:
        """The PID, on the host, of the guest's QEMU."""
        return int(self.on_host(shlex.join(["cat", str(self._pid_file)])))

    @property
    def files_on_host(self) -> str:
        """The guest's folder in the host's debugfs."""
        return self.on_host(f"echo /sys/kernel/debug/kvm/{self.qemu_pid}-*").strip()

    @property
    def outbox_on_host(self) -> str:
        return shlex.quote(str(_RELAYED / "outbox" if self.host_vm else self.outbox))

    def on_host(self, script: str) -> str:
        """Run a shell script on the host, and return its output."""
        command = ["sh", "-ec", script]
        if self.host_vm:
            done = self.host_vm.run(command, timeout=math.inf)
        else:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
            raise VmError(f"on the host: {reason}")
        return done.stdout.decode(errors="replace")

    def _new_console(self) -> Console:
        return _GuestConsole(guest.own_folder() / "console", self.shortages.note)

    def _spawn(self, boot: qemu.Boot, ports: qemu.Ports) -> qemu.Process:
        name = f"{self.console_log.stem}.pid"
        self._pid_file = (self.console_log.parent if self._in_place else Path("/run")) / name
        if self._in_place:
            return qemu.Qemu(self._command(boot, boot.shares[0].host_path), ports)

        self.host_vm = _HostVm(self, ports, boot.shares)
        self.host_vm.start()
        assert isinstance(self.console, _GuestConsole)
        self.console.host = self.host_vm
        shares = [share._replace(host_path=_RELAYED / share.tag) for share in boot.shares]
        kernel = _RELAYED / "kernel" / boot.image.name
        command = self._command(boot._replace(shares=shares, console=None), guest.BIN)
        command[command.index("-kernel") + 1] = str(kernel)
        try:
            self.on_host(_launch_script(command, list(ports), self.host_options))
        except BaseException:
            self.host_vm._abandon()
            raise
        return _QemuInHost(self.host_vm, self.console)

    def _command(self, boot: qemu.Boot, tools: Path) -> list[str]:
        options = self.host_options
        hog = [f"--percent={options.fragment}", *(["--age"] if options.age else [])]
        launch = [f"--paging={options.paging}"] * (options.paging != HostOptions.paging)
        launch += ["--ordered-tables"] * options.ordered_tables
        launch += ["4K" if options.thp == "never" else "THP"]
        command = [str(tools / "tlbtrap-launch"), *launch]
        is_emulated = self.accelerator == "tcg" or host.TCG_MODEL in host.CPUINFO.read_text()
        if is_emulated:
            cpus = self.host_vm.options.cpus if self.host_vm else os.cpu_count() or 1
            command[:0] = _off_first_cpu(cpus)
        if options.fragment or options.age:
            command[:0] = [str(tools / "tlbtrap-fragment"), "--output=/dev/null", *hog, "--"]

        command += qemu.command_line(self.options, boot, "tcg", with_cpu=self._in_place)
        command += ["-accel", "kvm", "-pidfile", str(self._pid_file)]
        if is_emulated:
            command += ["-cpu", EMULATED_GUEST_CPU]
        if options.hugetlb:
            backend = f"size={self.options.memory.upper()},hugetlb=on,hugetlbsize={options.hugetlb}"
            command += ["-object", f"memory-backend-memfd,id=ram,{backend}"]
            command += ["-machine", "memory-backend=ram"]
        return command


def _off_first_cpu(cpus: int) -> list[str]:
    """Returns a command prefix that keeps a guest off the first CPU of a host under TCG.

    Whenever any CPU loads the FPU's state, TCG rewrites the first CPU's flags without a lock. That
    can undo the first CPU's entry to a guest or its return, and hang or reset the guest or the
    host.
    """
    return ["taskset", "--cpu-list", f"1-{cpus - 1}"] if cpus > 1 else []


def _host_vm_options(options: VmOptions) -> VmOptions:
    assert options.host
    paging = ["kvm_amd.npt=0", "kvm_intel.ept=0"] if options.host.shadow else []
    # Halt polling is off, because an idle vCPU that polled would take TCG's time from the others.
    boot_args = ["kvm.disclose_frames=1", "kvm.halt_poll_ns=0", *SAFE_INTERRUPTS, *paging]
    if size := options.host.hugetlb:
        pages = math.ceil(mebibytes(options.memory) / HUGETLB_MIB[size])
        boot_args += [f"hugepagesz={size}", f"hugepages={pages}"]
    is_emulated = host.accelerator() == "tcg"
    spare_cpus = int(is_emulated and 1 < options.cpus < CPUS_MAX)  # see _off_first_cpu
    return VmOptions(
        memory=options.host_memory(),
        cpus=options.cpus + spare_cpus,
        boot_args=tuple(boot_args),
        qemu_cpu=options.qemu_cpu or (EMULATED_CPU if is_emulated else None),
        debug_kernel=options.debug_kernel,
    )


def _launch_script(command: Sequence[str], ports: Sequence[str], options: HostOptions) -> str:
    devices = [f"-chardev pipe,id={name},path=$(port {name})" for name in ports]
    devices.append("-chardev file,id=console,path=$(port console)")
    return f"""{_FIND_PORT}
echo {options.thp} >{THP_SWITCH}
[ -e /dev/kvm ] || {{ echo 'it has no KVM, as its CPU cannot run guests' >&2; exit 1; }}
(set +e; said=$({shlex.join(command)} {" ".join(devices)} 2>&1); status=$?
said=$(printf %s "$said" | grep -v ': warning: ' | tr '\\n' ' ')
printf '\\ntlbtrap: QEMU ended with %s: %s\\n' $status "$said" >$(port console)
) </dev/null >/dev/null 2>&1 &"""


def _check_this_machine(options: HostOptions) -> None:
    """Fail unless this machine's KVM suits the options. tlbtrap never changes its settings."""
    if options.memory:
        raise VmError("this machine is the host: leave out --host-memory", status=2)
    if host.kvm_uses_shadow_paging() != options.shadow:
        value = int(not options.shadow)
        raise VmError(
            f"this machine is the host: it needs kvm_amd.npt={value} or kvm_intel.ept={value}"
        )
    switch = KVM_PARAMETERS / "disclose_frames"
    if options.disclose and not (switch.exists() and switch.read_text().strip() == "Y"):
        raise VmError(
            "this machine is the host, and shows no guest its addresses: "
            f"if you trust the program, run: echo 1 | sudo tee {switch}"
        )


def create_vm(options: VmOptions, cwd: Path | None = None, **keywords: Any) -> Vm:
    """Returns a NestedVm if the options have a host, or else a Vm."""
    return (NestedVm if options.host else Vm)(options, cwd, **keywords)
