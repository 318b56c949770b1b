"""What is refused before anything is built or booted."""

import argparse
import json
from pathlib import Path

import pytest

from tlbtrap import build, cli, host
from tlbtrap.vm import Vm, VmError, VmOptions, add_vm_arguments


@pytest.fixture(autouse=True)
def forbid_builds(monkeypatch):
    for name in ("build_tools", "build_kernel"):
        monkeypatch.setattr(build, name, lambda *_: pytest.fail("a build was started"))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)  # keep pytest's own handlers


def parse(*arguments):
    parser = argparse.ArgumentParser()
    add_vm_arguments(parser)
    return VmOptions.from_args(parser.parse_args(arguments))


def test_the_parser_and_the_class_share_their_defaults():
    assert parse() == VmOptions()


def test_every_option_reaches_the_description():
    options = parse(
        *("--memory=512M", "--cpus=3", "--boot-arg=nopti", "--boot-arg=a=b,c"),
        *("--qemu-cpu=max,la57=off", "--debug-kernel", "--timeout=1.5"),
        *("--self-balloon=128M", "--reclaim-io-gap"),
    )
    assert json.loads(json.dumps(options.describe())) == {
        "memory": "512M",
        "cpus": 3,
        "boot_args": ["nopti", "a=b,c"],
        "qemu_cpu": "max,la57=off",
        "debug_kernel": True,
        "timeout": 1.5,
        "self_balloon": "128M",
        "reclaim_io_gap": True,
        "host": None,
    }


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("--memory", size) for size in ("", "4", "4X", "1.5G", "-1G", "255M", "513G")),
        *(("--cpus", count) for count in ("0", "65")),
        *(("--timeout", seconds) for seconds in ("0", "-1", "nan", "inf")),
        *(("--boot-arg", arg) for arg in ("", "a b", 'a="b"', "a\n")),
        pytest.param("--boot-arg", "x" * 1001, id="long-boot-arg"),
        *(("--qemu-cpu", spec) for spec in ("", "-m")),
    ],
)
def test_a_bad_option_gets_one_line(option, value, capsys):
    assert cli.main(["vm", f"{option}={value}", "--", "true"]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    [message] = output.err.splitlines()
    assert option in message


def test_a_missing_qemu_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr(host, "QEMU", host.QEMU._replace(evidence="qemu-that-is-not-installed"))
    assert cli.main(["vm", "--", "true"]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert "QEMU is missing" in message


@pytest.mark.parametrize("folder", ["/", "/run", "/dev", "/proc/sys"])
def test_a_folder_that_the_guest_needs_is_refused(folder):
    with pytest.raises(VmError, match="change to another folder"):
        Vm(cwd=Path(folder))


def test_instructions_are_counted_on_one_cpu_only():
    with pytest.raises(VmError, match="needs cpus=1"):
        Vm(VmOptions(cpus=2), count_instructions=True)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(VmError, match="No such file"):
        Vm(cwd=tmp_path / "gone")
