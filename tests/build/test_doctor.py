"""`tlbtrap doctor`, and what it is told about the machine."""

import pytest

from tlbtrap import host
from tlbtrap.errors import TlbtrapError


def test_doctor_passes_on_a_machine_that_is_set_up_and_writes_nothing(checkout):
    done = checkout.tlbtrap("doctor")
    assert done.returncode == 0, done.stdout
    assert not checkout.cache.exists()


@pytest.mark.skipif(host.TRAP_INTERFACE.exists(), reason="this kernel needs no VM")
def test_doctor_fails_without_qemu_and_names_the_package(checkout):
    programs = checkout.home / "bin"
    programs.mkdir()
    for need in host.REQUIREMENTS:
        if need != host.QEMU and not need.evidence.startswith("/"):
            (programs / need.evidence).symlink_to(host.find_program(need.evidence))
    checkout.env["PATH"] = str(programs)
    done = checkout.tlbtrap("doctor")
    assert done.returncode == 1
    assert "apt-get install qemu-system-x86\n" in done.stdout


def test_a_missing_qemu_is_an_error_that_names_the_cure(monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    with pytest.raises(TlbtrapError, match="apt-get install qemu-system-x86"):
        host.qemu()


@pytest.mark.parametrize(
    ("flags", "bits", "device", "expected"),
    [
        ("fpu vmx sse", 46, True, "kvm"),
        ("fpu svm", 51, True, "kvm"),
        ("fpu svm_lock", 46, True, "tcg"),
        ("fpu svm", 52, True, "kvm"),
        ("fpu vmx", 46, False, "tcg"),
    ],
)
def test_accelerator(monkeypatch, tmp_path, flags, bits, device, expected):
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(host, "KVM_DEVICE", tmp_path / "kvm")
    host.CPUINFO.write_text(
        f"flags\t\t: {flags}\naddress sizes\t: {bits} bits physical, 57 bits virtual\n"
    )
    if device:
        host.KVM_DEVICE.touch()
    assert host.accelerator() == expected
