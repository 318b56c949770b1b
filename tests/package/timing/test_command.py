"""`tlbtrap time`."""

import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest

from package.timing.support import BASE_FAULTS, runs, sample_timing
from tlbtrap import cli, timing
from tlbtrap.commands import time as verb
from tlbtrap.measure import measurement, thp
from tlbtrap.measure.machines import LocalMachine
from tlbtrap.results import result
from tlbtrap.terminal import ui
from tlbtrap.timing import untrapped
from tools.support import assert_refused, needs_stock_kernel, sample_result, tlbtrap


@needs_stock_kernel
@pytest.mark.vm
def test_every_run_has_the_same_conditions_and_a_declined_timing_is_saved(tmp_path):
    script = """streams=$(readlink /proc/$$/fd/0)
        [ /proc/$$/fd/1 -ef /dev/null ] || exit
        echo $(grep THP_enabled /proc/$$/status) $GLIBC_TUNABLES $streams >>log
        cat /sys/kernel/mm/transparent_hugepage/use_zero_page >last-zero-page 2>&1
        exec gups --size=32M --updates=20000 --huge"""
    options = ["--runs=3", "--memory=512M", "--cpus=1", "--model=spot", "--engine=fast"]
    options += ["--paging=ca"]
    done = tlbtrap("time", *options, "-o", "out", "--", "sh", "-c", script, cwd=tmp_path)
    # So few walks are declined, whatever the times were.
    assert done.returncode == 1
    assert b"all is saved, but a walk has no timed cost" in done.stderr
    assert b"checksum" not in done.stdout

    warm_ups, pairs, trapped = "01", "011001", "01"
    assert (tmp_path / "log").read_text().splitlines() == [
        f"THP_enabled: {enabled} glibc.malloc.hugetlb=1 /dev/null"
        for enabled in warm_ups + pairs + trapped
    ]
    zero_page_off = (tmp_path / "last-zero-page").read_text() == "0\n"
    assert zero_page_off == thp.reading_first_keeps_huge_pages()
    saved, mode = timing.load(tmp_path / "out"), thp.system_mode()
    for label, program_had in (("4K", "never"), ("THP", mode)):
        measured = result.load(tmp_path / "out" / label)
        setup = measured.configuration
        assert setup.command == saved.command == ["sh", "-c", script]
        assert (setup.thp, setup.engine, setup.paging) == (program_had, "fast", "ca")
        assert saved.walks[label] == measured.counters["tlb.walks"]
        assert saved.trapped[label].gaps == []
        huge = program_had != "never"
        assert saved.trapped[label].huge_share == pytest.approx(int(huge), abs=0.05)
        assert (saved.walks[label] < 10_000) == huge
        assert all((run.minor_faults < 8192) == huge for run in saved.runs[label])


def test_emulation_is_refused_whatever_the_model_is_called(vm, shared_dir):
    (shared_dir / "xeon").write_text("model name\t: Intel Xeon\nbogomips\t: 4000\n")
    script = "mount --bind xeon /proc/cpuinfo && exec tlbtrap time -o emulated -- false"
    done = vm.run(["unshare", "--mount", "sh", "-c", script])
    if vm.provenance["accelerator"] == "tcg":
        assert_refused(done, "emulated time is not hardware time", 1)
    else:
        assert b"false exited with status 1" in done.stderr


@pytest.mark.parametrize(
    ("options", "existing", "reason"),
    [
        (["--runs=2"], None, "--runs takes a number from 3"),
        (["--tlb=nonesuch"], None, "nonesuch"),
        ([], "timing.json", "timing.json exists"),
        ([], "THP/result.json", "THP/result.json exists"),
    ],
)
def test_refusals_come_before_any_run(tmp_path, options, existing, reason):
    if existing:
        (tmp_path / "THP").mkdir()
        (tmp_path / existing).touch()
    assert_refused(tlbtrap("time", *options, "-o", tmp_path, "touch", tmp_path / "ran"), reason)
    assert not (tmp_path / "ran").exists()


def test_a_failing_command_is_an_error(tmp_path):
    done = tlbtrap("time", "-o", tmp_path / "out", "--", "sh", "-c", "echo no input >&2; exit 3")
    assert done.returncode == 1
    assert done.stderr.endswith(b"3 in an untrapped 4K run; its stderr ends with:\n  no input\n")
    assert not (tmp_path / "out").exists()


def test_importing_it_is_quick():
    program = "import sys, tlbtrap.commands.time; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "numpy", "scipy", "rich"} & set(modules)


@pytest.fixture
def time_as(tmp_path, monkeypatch):
    """Runs the verb with the figures of a given timing, as real times would be noisy."""

    def run(given, *, interrupted=False):
        sides = iter(given.trapped.values())

        def measure_command(*_, **__):
            side = next(sides)
            footprint = {"footprint.pages": 10, "footprint.huge_pages": round(10 * side.huge_share)}
            measured = sample_result({"tlb.walks": side.walks, **footprint})
            if interrupted:
                raise measurement.Interrupted(measured, KeyboardInterrupt())
            return measured

        monkeypatch.setattr(untrapped, "warm_up", lambda case: given.warm_ups[case.pages])
        monkeypatch.setattr(untrapped, "time_rounds", lambda *_: ui.say("Timing") or given.runs)
        monkeypatch.setattr(measurement, "measure_command", measure_command)
        monkeypatch.setattr(verb, "open_machine", lambda _, **__: nullcontext(LocalMachine()))
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        return cli.main(["time", "-o", str(tmp_path), "--", "true"])

    return run


def test_the_cost_is_printed_as_timed(time_as, capsys):
    assert time_as(sample_timing()) == 0
    out, err = capsys.readouterr()
    assert out.endswith("costs 10.00 ns (timed; 95% confidence interval 7.52 to 12.48 ns).\n")
    row = "THP 3.000 s 0.015 s 3.015 s 150 80.0% 80.0% 20,000,000"
    assert row.split() in map(str.split, out.splitlines())
    assert "warning" not in err


@pytest.mark.parametrize(
    ("change", "cause", "next_step"),
    [
        ({"warm_ups": {"THP": sample_timing().warm_ups["4K"]}}, "were not used", "Timing"),
        ({"runs": {"4K": runs([9, 1, 4], BASE_FAULTS)}}, "noise swamps", "Trapping"),
    ],
)
def test_a_warning_comes_early_and_once(time_as, capsys, tmp_path, change, cause, next_step):
    given = sample_timing(**change)
    assert time_as(given) == 1
    out, err = capsys.readouterr()
    assert "costs" not in out
    assert err.index(cause) < err.index(next_step) < err.rindex(cause)
    assert err.count("warning") == 1
    assert timing.load(tmp_path).runs == given.runs


@needs_stock_kernel
def test_a_program_too_large_for_the_vm_is_foretold(time_as, capsys):
    large = replace(sample_timing().warm_ups["4K"], peak=thp.Usage(5 << 30, 5 << 30, 0))
    time_as(sample_timing(warm_ups={"4K": large}))
    assert "took 5,120 MiB and the VM has 4G" in capsys.readouterr().err.partition("Timing")[0]


def test_an_interrupted_trap_leaves_its_counts_and_no_timing(time_as, tmp_path):
    assert time_as(sample_timing(), interrupted=True) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["4K"]
    assert result.load(tmp_path / "4K").configuration.thp == "never"
