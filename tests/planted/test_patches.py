"""The planted faults must keep up with the code, though `make planted-faults` is seldom run."""

import re
import subprocess
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT


@pytest.mark.parametrize(
    "fault", sorted(Path(__file__).parent.glob("*.patch")), ids=lambda path: path.stem
)
def test_it_applies_and_names_tests_that_exist(fault):
    subprocess.run(["git", "apply", "--check", fault], cwd=PROJECT, check=True)
    [named] = re.findall(r"^Tests: (.+)$", fault.read_text(), re.MULTILINE)
    assert [name for name in named.split() if not (PROJECT / name).exists()] == []
