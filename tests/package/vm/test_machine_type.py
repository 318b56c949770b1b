"""One machine type, whichever the accelerator: i440fx would split memory elsewhere at 4 GiB."""

import re
from pathlib import Path

import pytest

from tlbtrap.vm import VmOptions, qemu

Q35_HOST_BRIDGE = b"0x29c0\n"


@pytest.mark.parametrize(
    ("accelerator", "from_virtme"), [("kvm", "accel=kvm:tcg"), ("tcg", "q35"), ("tcg", "pc")]
)
def test_the_last_type_on_the_command_line_is_q35(monkeypatch, accelerator, from_virtme):
    # The real virtme-run would open /dev/kvm.
    monkeypatch.setattr(qemu, "_output_of", lambda _: f"qemu -machine {from_virtme}")
    boot = qemu.Boot(Path("bzImage"), "true", (), None, count_instructions=False)
    command = " ".join(qemu.command_line(VmOptions(), boot, accelerator))
    assert re.findall(r"-machine (\w+)(?: |$)", command)[-1:] == ["q35"]


def test_the_guest_finds_q35s_host_bridge(vm):
    assert vm.run(["cat", "/sys/bus/pci/devices/0000:00:00.0/device"]).stdout == Q35_HOST_BRIDGE


def test_an_emulated_cpu_has_no_fast_strings(vm):
    flags = vm.run(["grep", "-m1", "^flags", "/proc/cpuinfo"]).stdout.split()
    assert b"sse2" in flags
    assert vm.provenance["accelerator"] != "tcg" or not {b"erms", b"fsrm"} & set(flags)
