"""Each field of a run's description reaches the command line, the C tool, sweeps and results."""

import json
import re
import subprocess

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.commands import make_parser
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.sweep import definition
from tlbtrap.measure.machines import tools_folder
from tlbtrap.measure.request import Request
from tlbtrap.options.run import FOR_PROCESS, OPTIONS, RunOptions
from tlbtrap.results import result
from tlbtrap.results.result import Configuration, Result

SPECS = {"tlb": "zen4", "models": "spot", "mthp": "64K"}


def words_for(name):
    """The option with a value that is not its default, and whatever it needs beside it."""
    option = OPTIONS[name]
    if option.choices:
        words = [option.flag, next(one for one in option.choices if one != option.default)]
    else:
        words = [option.flag, SPECS.get(name, "7")] if option.metavar else [option.flag]
    return words + (words_for(option.needs[0]) if option.needs else [])


def request_of(*words):
    return Request.from_args(make_parser("run").parse_args(["run", "-o", "out", *words]))


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_changes_its_own_key_of_a_stored_result(name, tmp_path):
    plain, request = request_of(), request_of(*words_for(name))
    result.save(Result(Configuration(**request.values(), command=["x"]), {}, {}), tmp_path)
    stored = json.loads((tmp_path / result.FILE_NAME).read_text())["configuration"]
    assert stored[name] == getattr(request, name) != getattr(plain, name)
    assert result.load(tmp_path).configuration.values() == request.values()
    assert (request.arguments() != plain.arguments()) == OPTIONS[name].for_tool


@pytest.mark.parametrize("name", [name for name in OPTIONS if OPTIONS[name].for_tool])
def test_the_c_tool_takes_it(name):
    """Once the options are read, the tool misses --output."""
    arguments = request_of(*words_for(name)).arguments()
    command = [tools_folder() / "tlbtrap-measure", *arguments, "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == "tlbtrap-measure: --output is required\n"


@pytest.mark.parametrize("name", OPTIONS)
def test_a_sweep_takes_it_or_names_its_own_key(name, tmp_path):
    path = tmp_path / "sweep.toml"
    path.write_text(f'options = {json.dumps(words_for(name))}\n[workloads]\nw = "true"\n')
    if key := OPTIONS[name].sweep_key:
        with pytest.raises(TlbtrapError, match=f"use the key '{key}'"):
            definition.read(path)
    else:
        [point] = definition.read(path).points()
        assert getattr(request_of(*point.run.options), name) != getattr(request_of(), name)


def test_attach_has_the_options_that_apply_to_a_process():
    args = make_parser("attach").parse_args(["attach", "1", "-o", "out"])
    assert [name for name in OPTIONS if hasattr(args, name)] == list(FOR_PROCESS)
    assert "--paging" not in RunOptions(paging="ca").arguments(FOR_PROCESS)


def test_the_manual_lists_every_key():
    quoted = set(re.findall(r"`(\w+)`", (PROJECT / "docs/formats.md").read_text()))
    assert OPTIONS.keys() - quoted == set()


@pytest.mark.parametrize(
    ("header", "macro", "names"),
    [
        ("tlbtrap.h", "TLBTRAP_ENGINE_NAMES", OPTIONS["engine"].choices),
        # The first is no policy: it gives a process back to the system's.
        ("paging_policy.h", "PAGING_POLICY_NAMES", ("system", *OPTIONS["paging"].choices)),
    ],
)
def test_the_choices_are_the_kernels(header, macro, names):
    text = (tools_folder().parent / "include/linux" / header).read_text()
    listed = re.search(rf"#define {macro}\b[^{{]*{{(.*?)}}", text, re.DOTALL)[1]
    assert tuple(re.findall(r'"(.*?)"', listed)) == names


@pytest.mark.parametrize(
    ("words", "mthp", "thp"),
    [
        (["--mthp=64K"], "64K", "never"),
        (["--mthp", "1024kB, 64k,16 KiB,64K"], "16K,64K,1M", "never"),
        (["--mthp=2m,64K"], "64K,2M", "always"),
        (["--mthp=64K", "--thp=madvise"], "64K", "madvise"),
        (["--thp=always", "--mthp=2M"], "2M", "always"),
        ([], None, "madvise"),
    ],
)
def test_mthp_has_one_spelling_and_turns_2_mib_pages_off_unless_asked(words, mthp, thp):
    request = request_of(*words)
    assert (request.mthp, request.thp) == (mthp, thp)


@pytest.mark.parametrize("sizes", ["", "64", "8K", "48K", "4M", "1G", "64K,", "64K;128K", "0K"])
def test_a_size_that_linux_lacks_is_refused(sizes):
    with pytest.raises(TlbtrapError, match="take any of 16K, 32K, "):
        request_of(f"--mthp={sizes}")


@pytest.mark.parametrize("thp", ["never", "madvise"])
def test_2_mib_pages_cannot_be_both_listed_and_withheld(thp):
    with pytest.raises(TlbtrapError, match="contradicts"):
        request_of("--mthp=2M", f"--thp={thp}")
