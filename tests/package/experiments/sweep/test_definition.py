"""What a sweep's file expands to, and what is refused before anything runs."""

import shlex

import pytest

from tlbtrap import cli
from tlbtrap.build.files import PROJECT
from tlbtrap.experiments.sweep import definition

EXAMPLE = PROJECT / "docs/examples/sweep.toml"
GUPS = '\n[workloads]\ngups = "gups --size 8M"\n'


@pytest.fixture
def sweep(tmp_path, capfd):
    def run(content, *options):
        file = tmp_path / "my sweep.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = cli.main(["sweep", str(file), *(options or ["--list"])])
        said = capfd.readouterr()
        return status, said.out, said.err

    return run


def test_the_example_has_every_combination_once_and_shares_its_runs():
    points = list(definition.read(EXAMPLE).points())
    assert len({point.name for point in points}) == len(points) == 2 * 3 * 2 * 2 * 2
    assert len({point.run for point in points}) == len(points) // 2
    point = definition.read(EXAMPLE).point("gups.ca-hogged.sandybridge.small.2")
    assert shlex.join(point.run.options) == (
        "--memory 1G --cpus 1 --thp never --paging ca --fragment 50 --fragment-seed 2 "
        "--tlb=sandybridge"
    )
    assert point.run.command[-2:] == ("--seed", "2")
    assert point.models == ("--model=spot:entries=8", "--model=range:entries=4")


def test_the_example_passes_the_checks_of_run(sweep):
    status, commands, _ = sweep(EXAMPLE.read_text())
    assert status == 0 and len(commands.splitlines()) == 48
    assert shlex.split(commands.splitlines()[0])[4].endswith("/my sweep.toml")


def test_seeds_are_separate_runs_even_if_nothing_uses_them(tmp_path):
    (tmp_path / "s").write_text(f"seeds = [1, 2]\nmodels = ['spot', 'range']{GUPS}")
    assert len({point.run for point in definition.read(tmp_path / "s").points()}) == 2


@pytest.mark.parametrize(
    "content",
    [
        f'policies = ["ca"]{GUPS}'.replace("\n", "\r\n").encode("utf-8-sig"),
        f'policies = "ca"{GUPS}',
        '[policies]\nca = ["--paging", "ca"]\n[workloads.gups]\ncommand = ["gups", "--size", "8M"]',
    ],
)
def test_other_ways_to_write_it_give_the_same_point(sweep, tmp_path, content):
    assert sweep(content)[0] == 0
    (point,) = definition.read(tmp_path / "my sweep.toml").points()
    assert point.name == "gups.ca.broadwell.default.1"
    assert point.run[1:3] == (("--paging", "ca", "--tlb=broadwell"), ("gups", "--size", "8M"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'polices = ["ca"]{GUPS}', "unknown key 'polices'; did you mean 'policies'?"),
        ('[Workloads]\na = "true"', "unknown key 'Workloads'; did you mean 'workloads'?"),
        ('[workloads.a]\ncomand = "true"', "'workloads.a.comand'; did you mean 'command'?"),
        (f"{GUPS}[slurm]\nminute = 3", "'slurm.minute'; did you mean 'minutes'?"),
        (f"{GUPS}[slurm]\nminutes = 0", "'slurm.minutes' must be a whole number above 0"),
        (f'{GUPS}[slurm]\nqos = "a\\nb"', "'slurm.qos' must be one word"),
        (f'{GUPS}tlbs = ["broadwell"]', "move 'tlbs' above the first [table]"),
        (f'options = "--memroy=1G"{GUPS}', "no option '--memroy=1G'; did you mean '--memory'?"),
        (f'options = "--memory=1"{GUPS}', "bad --memory"),
        (f'options = "--tlb=broadwell"{GUPS}', "use the key 'tlbs'"),
        (f'options = "--warmup=true"{GUPS}', "--warmup needs --driver"),
        (f'policies = ["ca", "ca --interval=0"]{GUPS}', "--interval takes seconds"),
        (f'policies = ["cb"]{GUPS}', "gups.cb.broadwell.default.1: argument --paging"),
        (f'models = ["spot", "spto"]{GUPS}', "gups.default.broadwell.spto.1: "),
        (f'tlbs = ["broadwell", "broadwell"]{GUPS}', "comes twice"),
        ('[workloads]\n"../up" = "true"', "cannot name a folder"),
        ('[workloads]\na = "no-such-program"', "command not found"),
        ('[workloads]\na = "echo \'open"', "'workloads.a': no closing quotation"),
        (f"seeds = [1, true]{GUPS}", "'seeds' must be whole numbers"),
        (f"seeds = {list(range(100_001))}{GUPS}", "the limit is 100,000"),
        (f"format_version = 2{GUPS}", "'format_version' 1"),
        (GUPS.encode("utf-16"), "not UTF-8"),
        ("[workloads", "my sweep.toml: Expected"),
        ("", "[workloads]"),
        ("#" * (1 << 20) + GUPS, "too large"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_named_and_nothing_runs(sweep, tmp_path, content, message):
    status, _, said = sweep(content, "--cores=1")
    assert status == 2 and message in said
    assert not (tmp_path / "my sweep.out").exists()


def test_an_unknown_point_is_named(sweep):
    status, _, said = sweep(GUPS, "--point=gusp.default.broadwell.default.1")
    assert status == 2 and "'workloads' has no 'gusp'; did you mean 'gups'?" in said
