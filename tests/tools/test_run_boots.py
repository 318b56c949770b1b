"""`tlbtrap run` as a user on a stock kernel meets it: each test is a boot."""

import os
from pathlib import Path

from tlbtrap import host, result
from tools.support import GUPS, needs_stock_kernel, tlbtrap, tool

pytestmark = needs_stock_kernel


def test_from_a_command_to_a_report(tmp_path: Path) -> None:
    options = ["--memory", "1G", "--paging", "ca", "--thp", "never", "--tlb", "broadwell:l2=512x4"]
    models = ["--model", "range", "--model", "spot:name=small,entries=8"]
    done = tlbtrap("run", *options, *models, "-o", "out", "--", *GUPS, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, tool(*GUPS).stdout), done.stderr

    measured = result.load(tmp_path / "out")
    configuration, counters = measured.configuration, measured.counters
    assert "l2=512x4" in configuration.tlb and "l1_4k=64x4" in configuration.tlb
    assert configuration.vm and configuration.vm["memory"] == "1G"
    assert measured.provenance["accelerator"] == host.accelerator()
    assert counters["tlb.walks"] > 95_000
    assert counters["footprint.mappings_99"] < 200  # default paging gives thousands

    report = tlbtrap("report", "out", cwd=tmp_path).stdout.decode()
    assert f" {counters['tlb.walks']:,} " in report
    assert "small" in report


def test_a_failing_command_passes_through_and_gets_its_result(tmp_path: Path) -> None:
    script = 'printf %s "$0" >&2; read -r line; printf %s "$line"; exit 7'
    command = [b"sh", b"-c", script.encode(), b"--not\xffutf8"]
    done = tlbtrap("run", "-o", "out", "--", *command, cwd=tmp_path, input=b"in\xfe put\n")
    assert (done.returncode, done.stdout) == (7, b"in\xfe put")
    assert done.stderr.endswith(b"--not\xffutf8")

    configuration = result.load(tmp_path / "out").configuration
    assert [os.fsencode(argument) for argument in configuration.command] == command
    assert configuration.exit_status == 7
