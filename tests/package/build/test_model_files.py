"""--model-file: the tutorial as it is written, and what can go wrong with a file."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tlbtrap import build, cli, host
from tlbtrap.build.files import PROJECT
from tlbtrap.build.model_files import read_model_files
from tlbtrap.build.tools import EMULATOR_INCLUDES
from tlbtrap.build.tree import object_dir
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import model_modules
from tlbtrap.results import result
from tlbtrap.vm import Vm, VmOptions

EXAMPLE = PROJECT / "docs/examples/l3.c"
TRACE = PROJECT / "tests/tools/replay/data/v1.trace"


@pytest.mark.vm
def test_the_tutorial(tmp_path):
    commands = re.findall(
        r"^    \$ (.*)", (PROJECT / "docs/own-model.md").read_text(), re.MULTILINE
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    env = os.environ | {"TLBTRAP": str(PROJECT), "PATH": path}
    image = build.build_kernel().image
    outputs = [
        subprocess.run(line, shell=True, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE)
        for line in commands
    ]
    printed = b"".join(done.stdout for done in outputs).decode()
    live, sizes, replaced = (result.load(tmp_path / name) for name in ("live", "sizes", "replaced"))

    assert len(EXAMPLE.read_text().splitlines()) < 80 and build.build_kernel().image == image
    counts = live.counters
    assert counts["l3.hits"] + counts["l3.misses"] == counts["tlb.walks"]
    assert 0.3 < counts["l3.hits"] / counts["tlb.walks"] < 0.4 and "spot.correct" in counts
    assert live.provenance["model_files"][0]["path"] == str(tmp_path / "l3.c")
    assert "l3: removed by a third level of TLB" in printed
    assert "l3: C = M * (l3.misses * walk) / tlb.walks" in printed
    assert sizes.counters["l3.hits"] < counts["l3.hits"] < sizes.counters["big.hits"]
    assert replaced.counters["l3.misses"] == counts["tlb.walks"]
    assert re.search(r"^l3\.misses [1-9]", printed, re.MULTILINE)

    again = ["replay", str(tmp_path / "live"), "-o", str(tmp_path / "again")]
    assert cli.main(again) == 1
    assert cli.main([*again, "--model-file", str(EXAMPLE)]) == 0
    assert result.load(tmp_path / "again").counters == counts


@pytest.fixture
def replay(tmp_path, capsys):
    """Replays with the example after these changes, and returns the status and the messages."""

    def run(*changes, name="my model.c", prefix=b"", sample=False):
        source = EXAMPLE.read_bytes()
        for old, new in changes:
            assert old in source
            source = source.replace(old, new)
        (tmp_path / name).write_bytes(prefix + source)
        options = ["--model-file", str(tmp_path / name), "-o", str(tmp_path / "out")]
        options += ["--sample"] if sample else []
        return cli.main(["replay", str(TRACE), *options]), capsys.readouterr().err

    return run


@pytest.mark.parametrize(("declared", "walks"), [(b"", 16384), (b".warm_up = 70000,", 70000)])
def test_a_sampled_run_takes_the_models_warm_up(replay, tmp_path, declared, walks):
    status, messages = replay((b'.name = "l3",', b'.name = "l3",' + declared), sample=True)
    assert status == 0, messages
    assert result.load(tmp_path / "out").configuration.sample.endswith(f"warm_up={walks}")


def test_a_model_that_needs_every_walk_is_refused_by_name_only_when_sampled(replay):
    change = b'.name = "l3",', b'.name = "l3", .needs_every_walk = "it counts first touches",'
    status, messages = replay(change, sample=True)
    assert status and re.search("l3.*it counts first touches", messages)
    assert replay(change)[0] == 0


def test_a_file_as_an_editor_on_windows_saves_it(replay, tmp_path):
    status, messages = replay((b"\n", b"\r\n"), name='é "$(x)".C', prefix=b"\xef\xbb\xbf")
    assert status == 0, messages
    assert result.load(tmp_path / "out").counters["l3.misses"] > 0


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ((b"bool hit =", b"bool hit = missing +"), r"my model\.c:34:.*missing"),
        ((b"EMU_MODEL(l3_ops);", b""), "defines no model"),
        ((b'.name = "l3"', b'.name = "spot"'), "two kinds of model are named 'spot'"),
        ((b'.name = "l3"', b'.name = "My TLB"'), "name must be of a-z"),
        ((b'.name = "l3",', b""), "name must be of a-z"),
        ((b'= "hits"', b'= "L3 hits"'), "name its counters with"),
        ((b".walk = l3_look_up,", b""), "walk or l1_miss"),
        ((b'{ MISSES, "walk" }', b'{ 7, "walk" }'), "none of its counters"),
        ((b'{ MISSES, "walk" }', b'{ MISSES, "walk ** 2" }'), "not arithmetic"),
    ],
)
def test_a_mistake_is_named(replay, tmp_path, change, complaint):
    status, messages = replay(change)
    assert status and re.search(complaint, messages), messages
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("paths", "complaint"),
    [(["/nonexistent.c"], "No such file"), (["/dev/zero"], "1 MiB"), ([EXAMPLE] * 17, "limit")],
)
def test_what_cannot_be_a_model_is_refused_at_once(paths, complaint):
    with pytest.raises(TlbtrapError, match=complaint):
        read_model_files(list(map(Path, paths)))


def test_a_model_in_the_tree_needs_no_other_change(tmp_path):
    for folder in ("emulator", "userspace-tools/common", "userspace-tools/tools/tlbtrap-spec"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    shutil.copy(EXAMPLE, tmp_path / "emulator/models")
    sources = [
        *tmp_path.glob("emulator/**/*.c"),
        tmp_path / "userspace-tools/tools/tlbtrap-spec/main.c",
    ]
    includes = [f"-I{folder}" for folder in EMULATOR_INCLUDES]
    subprocess.run(
        ["cc", *includes, f"-I{PROJECT}/mm-patches/files/include/uapi", *sources],
        cwd=tmp_path,
        check=True,
    )
    printed = subprocess.check_output([tmp_path / "a.out", "--model", "l3"], text=True)
    assert printed.endswith("\nmodel l3:name=l3,size=8192x8\n")


@pytest.mark.vm
def test_a_models_module_stays_while_it_is_in_use(tmp_path):
    files = read_model_files([EXAMPLE])
    script = """
    badger-trap --model l3 command sh -c '! rmmod $0' $0 2>/dev/null
    rmmod $0
    ! badger-trap --model l3 command true
    # Its coming does not change what `all` means to a run that has begun.
    badger-trap --model all command sh -ec '
        insmod /run/tlbtrap/models/$0.ko; /bin/true
        grep -x "process.untrapped_children 0" /proc/tlbtrap/$$/stats' $0
    badger-trap --model l3 command true
    """
    with Vm(VmOptions(memory="512M", debug_kernel=True), tmp_path, model_files=files) as vm:
        done = vm.run(["sh", "-ec", script, files[0].module])
    assert done.returncode == 0 and b"unknown model 'l3'" in done.stderr, done.stderr


@pytest.mark.vm
def test_in_place_a_module_is_built_loaded_and_unloaded(tmp_path, monkeypatch):
    """Against the test kernel's folder, as headers. Nothing is loaded: both programs are mocks."""
    files, calls = read_model_files([EXAMPLE]), []
    build.build_model_modules(files, build.build_kernel())
    monkeypatch.setattr(model_modules, "HEADERS", object_dir(build.linux_source(), "default"))
    monkeypatch.setattr(host, "TRAP_INTERFACE", tmp_path)
    monkeypatch.setattr(model_modules, "_run", lambda *call: calls.append(call))
    with model_modules.loaded(files):
        [(program, module)] = calls
        assert program == "insmod" and b"emu_plugin_register" in Path(module).read_bytes()
    assert calls[1:] == [("rmmod", files[0].module)]

    monkeypatch.setattr(model_modules, "HEADERS", tmp_path)
    with pytest.raises(TlbtrapError, match="headers"), model_modules.loaded(files):
        pass
