"""`tlbtrap doctor`: each thing that it tries, on a machine where only that thing is wrong."""

import os
import shutil
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from tlbtrap import host
from tlbtrap.build import series, tools
from tlbtrap.commands import make_parser
from tlbtrap.commands.doctor import GIB, SUBJECT_WIDTH
from tlbtrap.errors import TlbtrapError
from tlbtrap.host import distribution, programs, trials
from tlbtrap.host.distribution import Family
from tlbtrap.vm import VmOptions, guest, qemu

# It starts unless an argument holds $LACKS, as a QEMU does that was built without that.
QEMU = """
[ "$1" != --version ] || exec echo "QEMU emulator version 9.1.0"
case "$*" in *"${LACKS:-nothing}"*) echo "qemu: $LACKS is not supported" >&2; exit 1;; esac
"""


class Patient:
    """A healthy machine, with the small checkout's patches and tools, and a stand-in for QEMU."""

    def __init__(self, checkout, monkeypatch, capfd):
        self.checkout, self.capfd = checkout, capfd
        self.free_disk = self.free_memory = 20 * GIB
        self.absent = set()
        (checkout.home / "bin").mkdir()
        self.stand_in("qemu-system-x86_64", QEMU)
        for name in ("file", "ip"):
            self.stand_in(name, "")
        for name in ("TLBTRAP_CACHE", "TLBTRAP_LINUX"):
            monkeypatch.setenv(name, checkout.env[name])
        monkeypatch.setenv("PATH", str(checkout.home / "bin"), prepend=os.pathsep)
        for module in (series, tools):
            monkeypatch.setattr(module, "PROJECT", checkout.root)
        find = programs.find_program
        monkeypatch.setattr(
            programs, "find_program", lambda n: None if n in self.absent else find(n)
        )
        monkeypatch.setattr(host, "TRAP_INTERFACE", checkout.home / "absent")
        monkeypatch.setattr(host, "kvm_obstacle", lambda: "of this test")
        monkeypatch.setattr(host, "available_bytes", lambda: self.free_memory)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=self.free_disk))

    def stand_in(self, name, script):
        (self.checkout.home / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.checkout.home / "bin" / name).chmod(0o755)

    def examine(self):
        """The status, and the verdict and detail of each subject."""
        args = make_parser().parse_args(["doctor"])
        status = args.verb_main(args)
        lines = self.capfd.readouterr().out.partition("\n\n")[0].splitlines()
        rows = {line[:SUBJECT_WIDTH].strip(): line[SUBJECT_WIDTH:] for line in lines}
        return status, {subject: " ".join(row.split()) for subject, row in rows.items()}

    def failure(self, subject):
        status, rows = self.examine()
        assert status == 1 and rows[subject].startswith("no "), rows
        return rows[subject]


@pytest.fixture
def patient(checkout, monkeypatch, capfd):
    return Patient(checkout, monkeypatch, capfd)


def advice(*needs):
    return distribution.install_advice(need.package for need in needs)


def test_a_healthy_machine_passes_and_nothing_is_written(patient):
    status, rows = patient.examine()
    assert status == 0, rows
    assert rows["run the VM"] == "yes QEMU 9.1.0 starts, emulated (tcg), because of this test"
    assert rows["patch Linux"].startswith("yes ") and "6.12.7" in rows["patch Linux"]
    assert not patient.checkout.cache.exists()


def test_a_missing_qemu(patient):
    patient.absent.add("qemu-system-x86_64")
    assert patient.failure("run the VM").endswith(advice(host.QEMU))


@pytest.mark.parametrize(
    ("lacks", "words"),
    [
        ("q35", "cannot start a q35 machine"),
        ("fsdev", "lacks 9p"),
        ("virtio-9p-pci", "lacks 9p"),
        ("virtserialport", "lacks virtio-serial"),
        ("i6300esb", "lacks the i6300esb watchdog"),
    ],
)
def test_a_qemu_that_lacks_a_part(patient, monkeypatch, lacks, words):
    monkeypatch.setenv("LACKS", lacks)
    said = patient.failure("run the VM")
    assert words in said and f"(qemu: {lacks} is not supported)" in said
    assert said.endswith(advice(host.QEMU))


def test_a_kvm_that_qemu_cannot_use(patient, monkeypatch):
    monkeypatch.setenv("LACKS", "-accel kvm")
    assert patient.examine()[0] == 0
    monkeypatch.setattr(host, "kvm_obstacle", lambda: None)
    assert "stop any other hypervisor" in patient.failure("run the VM")


def test_a_static_libc_that_does_not_link(patient):
    (patient.checkout.home / "libc.a").write_bytes(b"!<arch>\n")
    patient.stand_in("cc", f'exec {shutil.which("cc")} -L{patient.checkout.home} "$@"')
    said = patient.failure("build the tools")
    assert "cannot link a static program" in said
    assert said.endswith(advice(trials.GCC, trials.STATIC_LIBC))


def test_a_patch_that_does_not_apply(patient):
    patient.checkout.write_linux({"mm/fault.c": "all\nnew\n"})
    assert "0001-mm-add-a-hook.patch" in patient.failure("patch Linux")


def test_no_source_fails_only_where_a_build_cannot_download_it(patient, monkeypatch):
    monkeypatch.delenv("TLBTRAP_LINUX")
    monkeypatch.setattr(host, "LINUX_TARBALL", patient.checkout.home / "absent.tar.xz")
    monkeypatch.setattr("tlbtrap.build.source.family", lambda: Family.DEBIAN)
    status, rows = patient.examine()
    assert status == 0 and "not tried" in rows["patch Linux"]
    monkeypatch.setattr("tlbtrap.build.source.family", lambda: Family.UBUNTU)
    assert "set TLBTRAP_LINUX" in patient.failure("patch Linux")


def test_little_memory(patient):
    patient.free_memory = 2 * GIB
    status, rows = patient.examine()
    assert status == 0 and rows["free memory"].endswith("--memory 1536M")
    patient.free_memory = GIB // 2
    assert "close other programs" in patient.failure("free memory")


def test_little_disk_is_enough_only_after_the_first_build(patient):
    patient.free_disk = GIB
    assert "set TLBTRAP_CACHE" in patient.failure("free disk")
    patient.checkout.build()
    assert patient.examine()[0] == 0


def test_a_cache_that_cannot_be_written(patient):
    patient.checkout.cache.touch()
    assert "set TLBTRAP_CACHE" in patient.failure("cache")


def test_tools_that_a_build_would_leave_out_do_not_fail_it(patient):
    patient.absent.add("clang")
    status, rows = patient.examine()
    assert status == 0 and rows["tlbtrap-faults"].startswith("no clang not found; ")


@pytest.mark.parametrize(("name", "expected"), [("tlbtrap-other", 0), ("tlbtrap-measure", 1)])
def test_a_tool_that_did_not_build_fails_it_only_if_runs_need_that(patient, name, expected):
    patient.checkout.write({f"userspace-tools/tools/{name}/main.c": "#error planted\n"})
    tools.build_tools()
    status, rows = patient.examine()
    assert status == expected
    assert rows[name].startswith("no it did not build (") and "#error planted" in rows[name]


@pytest.mark.vm
def test_the_real_qemu_passes_and_a_device_that_it_lacks_does_not(monkeypatch):
    trials.start_qemu("tcg")
    monkeypatch.setitem(trials.QEMU_FEATURES, "a teapot", ("-device", "teapot"))
    with pytest.raises(TlbtrapError, match=r"lacks a teapot \(.*not a valid device model"):
        trials.start_qemu("tcg")


@pytest.mark.vm
def test_the_trial_has_every_device_of_the_vm(tmp_path):
    def devices(words):
        return {two.partition(",")[0] for one, two in pairwise(words) if one == "-device"}

    boot = qemu.Boot(Path("/bin/true"), "true", [guest.tools_share(tmp_path)], None, False)
    tried = [word for arguments in trials.QEMU_FEATURES.values() for word in arguments]
    assert devices(qemu.command_line(VmOptions(), boot, "tcg")) == devices(tried)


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
