"""Builds the codec's driver and tlbtrap-replay with sanitizers, once."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from emulator.sanitized import COMPILE
from tlbtrap import cli
from tlbtrap.build import build_tools
from tlbtrap.build.files import PROJECT
from tlbtrap.commands import make_parser

from .tools import Tools

# The driver stubs the library's functions, and fills only the first fields of a miss by position.
OWN_FLAGS = "-g1", "-Wno-unused-parameter", "-Wno-missing-field-initializers"
SOURCES = (
    "emulator/**/*.c",
    "userspace-tools/tools/tlbtrap-replay/*.c",
    "userspace-tools/lib/error.c",
    "userspace-tools/lib/recorder.c",
    "userspace-tools/lib/sample_spec.c",
    "tests/tools/replay/codec.c",
)


@pytest.fixture(scope="session")
def sanitized_trace_programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")

    def compile_there(*arguments):
        subprocess.run([*COMPILE, *OWN_FLAGS, *arguments], cwd=folder, check=True)

    sources = [source for pattern in SOURCES for source in PROJECT.glob(pattern)]
    objects = {source: f"{source.parent.name}-{source.stem}.o" for source in sources}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: compile_there("-c", "-o", objects[source], source), sources))

    codec = {"codec", "recorder"}
    shared = {"encode", "decode", "reader", "error"}
    compile_there("-o", "codec", *(o for s, o in objects.items() if s.stem in codec | shared))
    compile_there("-o", "tlbtrap-replay", *(o for s, o in objects.items() if s.stem not in codec))
    return folder


@pytest.fixture
def tools(sanitized_trace_programs, tmp_path):
    return Tools(sanitized_trace_programs, tmp_path)


@pytest.fixture
def built(tmp_path):
    """The programs that users get, for large inputs."""
    return Tools(build_tools() / "bin", tmp_path)


@pytest.fixture
def tlbtrap(capfd, monkeypatch, tmp_path):
    """Runs the command in this process, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        args = make_parser().parse_args([*map(str, arguments)])
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        returned = cli.exit_status(lambda: args.verb_main(args))
        output = capfd.readouterr()
        assert returned == status, output.err
        return output

    return run
