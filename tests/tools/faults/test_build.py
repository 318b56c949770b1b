"""The BPF tools: they are left out where clang is missing, and need no static libelf."""

import os
import shutil
import subprocess

import pytest

from tlbtrap.build import tools
from tlbtrap.build.files import PROJECT, write_files
from tlbtrap.errors import TlbtrapError
from tlbtrap.host import programs

SOURCES = {
    "tools/tlbtrap-replay/main.c": b"int main(void) { return 0; }\n",
    "tools/tlbtrap-faults/faults.bpf.c": b"int unused;\n",
    "tools/tlbtrap-faults/probes.c": b"""#include <bpf/libbpf.h>
int main(void) { return bpf_object__open_mem("not ELF", 7, NULL) ? 1 : 42; }
""",
}


@pytest.fixture(autouse=True)
def small_project(tmp_path, monkeypatch):
    write_files(tmp_path / "project/userspace-tools", SOURCES)
    shutil.copy(PROJECT / "userspace-tools/Makefile", tmp_path / "project/userspace-tools")
    monkeypatch.setattr(tools, "PROJECT", tmp_path / "project")
    monkeypatch.setenv("TLBTRAP_CACHE", str(tmp_path / "cache"))


def run(name):
    return subprocess.run([tools.build_tools() / "bin" / name], capture_output=True, text=True)


def test_the_tool_says_what_it_lacks_until_its_packages_are_there(monkeypatch, capfd):
    with monkeypatch.context() as patch:
        find = programs.find_program
        patch.setattr(
            programs, "find_program", lambda name: None if name == "clang" else find(name)
        )
        assert run("tlbtrap-replay").returncode == 0
        assert "Left out tlbtrap-faults: clang not found; " in capfd.readouterr().err
        refused = run("tlbtrap-faults")
        assert refused.returncode == 127
        assert refused.stderr.startswith("tlbtrap: tlbtrap-faults is disabled: clang not found; ")
        with pytest.raises(TlbtrapError, match="tlbtrap-faults is disabled: clang not found"):
            tools.require_program("tlbtrap-faults")
    assert run("tlbtrap-faults").returncode == 42
    tools.require_program("tlbtrap-faults")


def test_a_static_libelf_that_lacks_functions_gives_way_to_the_shared_one(tmp_path, monkeypatch):
    (tmp_path / "libelf.a").write_bytes(b"!<arch>\n")
    (tmp_path / "cc").write_text(f'#!/bin/sh\nexec {shutil.which("cc")} -L{tmp_path} "$@"\n')
    (tmp_path / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert run("tlbtrap-faults").returncode == 42
    program = tools.build_tools() / "bin/tlbtrap-faults"
    assert b"libbpf.so" in subprocess.check_output(["readelf", "--dynamic", program])
