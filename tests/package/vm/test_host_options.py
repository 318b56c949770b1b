"""What the options for guests refuse, before anything is built, booted or run."""

import argparse
import subprocess
from pathlib import Path

import pytest

from tlbtrap import build, cli, host
from tlbtrap.measure.machines import tools_folder
from tlbtrap.timing import processor
from tlbtrap.vm import HostOptions, Vm, VmOptions, add_vm_arguments, nested

VERBS = ("vm", "run", "contiguity", "agile", "time")


@pytest.fixture(autouse=True)
def _on_a_plain_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(host, "TRAP_INTERFACE", tmp_path / "absent")
    monkeypatch.setattr(processor, "refuse_emulation", lambda: None)
    monkeypatch.setattr(processor, "nominal_mhz", lambda: 2000.0)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)  # keep pytest's own handlers
    monkeypatch.setattr(build, "build_kernel", lambda *_, **__: pytest.fail("a kernel was built"))
    monkeypatch.setattr(Vm, "start", lambda _: pytest.fail("a VM was started"))


@pytest.fixture
def _nothing_starts(monkeypatch):
    for name in ("build_tools", "build_model_tools"):
        monkeypatch.setattr(build, name, lambda *_: pytest.fail("a build was started"))
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a program ran"))


@pytest.fixture
def refusal(capsys):
    def message(verb, options, command=("--", "touch", "ran")):
        output = [] if verb in ("vm", "contiguity") else ["-o", "out"]
        assert cli.main([verb, *output, *options.split(), *command]) == 2
        printed = capsys.readouterr()
        assert (printed.out, list(Path().iterdir())) == ("", [])
        [line] = printed.err.splitlines()
        assert line.isprintable()
        return line

    return message


def parse(options):
    parser = argparse.ArgumentParser()
    add_vm_arguments(parser)
    return VmOptions.from_args(parser.parse_args(options.split()))


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("verb", ["vm", "run", "contiguity", "time"])
@pytest.mark.parametrize(
    "option",
    [
        *("--host-paging=ca", "--host-hugetlb=2M", "--host-memory=8G"),
        *("--host-age", "--host-ordered-tables"),
        # A default that is spelt out is as much in vain.
        *("--host-paging=default", "--host-thp=always", "--host-fragment=0"),
    ],
)
def test_a_hosts_option_needs_a_host(refusal, verb, option):
    assert refusal(verb, option) == f"tlbtrap: {option.partition('=')[0]} needs --nested"


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        *((f"--host-fragment={n}", "--host-fragment takes a percentage") for n in (-1, 91)),
        *((f"--host-memory={size}", "--host-memory") for size in ("", "8", "513G", "\x1b[2J")),
        ("--host-memory=4607M", "from 4608M"),
        ("--memory=8G --host-memory=8G", "from 8704M"),
        ("--host-hugetlb=2M --host-paging=ca", "leave out --host-paging"),
        ("--host-hugetlb=1g --memory=1536M", "whole pages of --host-hugetlb 1G"),
        ("--host-hugetlb=2M --memory=513M", "whole pages of --host-hugetlb 2M"),
    ],
)
def test_a_bad_host_gets_one_line(refusal, verb, options, reason):
    assert reason in refusal(verb, f"--nested {options}")


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("verb", ["vm", "run", "contiguity"])
def test_shadow_paging_has_no_nested_tables_to_order(refusal, verb):
    assert "leave out --host-ordered-tables" in refusal(verb, "--shadow --host-ordered-tables")


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("verb", ["vm", "run", "contiguity", "time"])
@pytest.mark.parametrize("size", ["", "0M", "128", "64M", "192M", "-128M", "4G", "1.5G"])
def test_a_balloon_is_whole_blocks_and_smaller_than_the_memory(refusal, verb, size):
    message = refusal(verb, f"--self-balloon={size}")
    assert f"--self-balloon '{size}': expected a multiple of 128M, below --memory" in message


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize(
    "option",
    [
        *("--host-paging=best", "--host-thp=yes", "--host-hugetlb=4K", "--host-fragment=half"),
        *("--interval=soon", "--slowdown=much", "--exit-cycles=1.5", "--access-cycles="),
    ],
)
def test_a_value_of_the_wrong_kind_gets_the_usage_and_one_line(option, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        cli.main(["agile", option, "-o", "out", "--", "true"])
    _usage, message = capsys.readouterr().err.splitlines()
    assert f"argument {option.partition('=')[0]}: invalid" in message


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--shadow", "neither --shadow nor --self-balloon"),
        ("--self-balloon=128M", "neither --shadow nor --self-balloon"),
        *((f"--interval={s}", "--interval takes seconds") for s in ("0", "-1", "nan", "inf")),
        *((f"--slowdown={x}", "--slowdown takes") for x in ("0", "-1", "nan", "inf")),
        *(
            (f"--{kind}-cycles={n}", "from 0 to 1,000,000")
            for kind in ("exit", "access")
            for n in (-1, 1_000_001)
        ),
    ],
)
def test_agile_checks_its_own_options(refusal, option, reason):
    assert reason in refusal("agile", option)


@pytest.mark.usefixtures("_nothing_starts")
def test_agile_needs_a_command(refusal):
    assert "no command to run: tlbtrap agile" in refusal("agile", "", command=())


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("option", ["--nested", "--shadow"])
def test_time_has_no_guest(refusal, option):
    assert "leave out --nested and --shadow" in refusal("time", option)


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("target", ["--system", "1"])
@pytest.mark.parametrize("option", ["--nested", "--shadow", "--self-balloon=1G"])
def test_what_runs_already_cannot_be_put_in_a_guest(refusal, option, target):
    assert "apply to a command" in refusal("contiguity", option, command=[target])


@pytest.mark.usefixtures("_nothing_starts")
@pytest.mark.parametrize("option", ["--self-balloon=1G", "--reclaim-io-gap"])
def test_a_run_in_place_has_no_vm_to_make_room_in(refusal, monkeypatch, option):
    monkeypatch.setattr(host, "TRAP_INTERFACE", Path())
    assert "runs in place" in refusal("run", option)


@pytest.mark.usefixtures("_nothing_starts")
def test_a_machine_that_is_the_host_has_the_memory_it_has(refusal, monkeypatch):
    monkeypatch.setattr(nested, "is_host", lambda: True)
    assert "leave out --host-memory" in refusal("vm", "--nested --host-memory=8G")


@pytest.mark.parametrize("paging", ["", "--shadow"])
@pytest.mark.parametrize("model", ["direct", "spectlb_2d"])
def test_a_model_of_two_dimensions_needs_nested_paging(refusal, capsys, paging, model):
    tools_folder()  # they parse the models, and a first build prints a line
    capsys.readouterr()
    assert "--nested" in refusal("run", f"{paging} --model={model}")


def test_the_values_at_the_limits_are_taken():
    options = parse("--nested --host-memory=4608M --host-fragment=90 --self-balloon=3968M")
    assert options.host == HostOptions(memory="4608M", fragment=90)
    assert (options.host_memory(), options.self_balloon) == ("4608M", "3968M")
    assert parse("--nested --memory=1G --host-hugetlb=1g").host_memory() == "7168M"
    assert parse("--shadow --host-age").host == HostOptions(age=True, shadow=True, disclose=False)
