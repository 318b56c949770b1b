"""The planted faults must keep up with the code, though `make planted-faults` is seldom run."""

import difflib
import importlib
import re
import subprocess
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError


@pytest.mark.parametrize(
    "fault", sorted(Path(__file__).parent.glob("*.patch")), ids=lambda path: path.stem
)
def test_it_applies_and_names_tests_that_exist(fault):
    subprocess.run(["git", "apply", "--check", fault], cwd=PROJECT, check=True)
    [named] = re.findall(r"^Tests: (.+)$", fault.read_text(), re.MULTILINE)
    assert [name for name in named.split() if not (PROJECT / name).exists()] == []


@pytest.mark.long
def test_a_fault_that_stops_a_tool_from_compiling_is_not_caught_but_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "scripts")
    name = "userspace-tools/tools/tlbtrap-layout/main.c"
    lines = (PROJECT / name).read_text().splitlines(keepends=True)
    hunk = difflib.unified_diff(lines, [*lines, "#error planted\n"], f"a/{name}", f"b/{name}")
    fault = tmp_path / "typo.patch"
    fault.write_text("Tests: tests/package/build/test_lint.py\n\n" + "".join(hunk))
    with pytest.raises(TlbtrapError, match=r"(?s)cannot plant typo: .*be no tlbtrap-layout$"):
        importlib.import_module("planted_faults").first_failure(fault)
