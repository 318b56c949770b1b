"""scripts/setup.sh, with a stand-in for Python: which Python packages each job gets, and when."""

import os
import shutil
import subprocess

import pytest

from tlbtrap.build.files import PROJECT

# It is its own virtual environment's Python too. A file `fail-MODULE` makes that module fail.
PYTHON = """#!/bin/sh
[ "$1" = -m ] || exit 0
[ "$2" != venv ] || { rm -rf .venv; install -D "$0" .venv/bin/python; }
echo "$*" >>"$2.log"
[ ! -e "fail-$2" ]
"""


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "a checkout"
    (made / "scripts").mkdir(parents=True)
    shutil.copy(PROJECT / "scripts/setup.sh", made / "scripts")
    (made / "scripts/python3").write_text(PYTHON)
    (made / "scripts/python3").chmod(0o755)
    (made / "pyproject.toml").touch()
    return made


def set_up(folder, *jobs, status=0):
    """Return what pip was asked to install."""
    log = folder / "pip.log"
    log.write_text("")
    environment = {"PATH": f"{folder}/scripts:{os.defpath}"}
    done = subprocess.run(
        [folder / "scripts/setup.sh", *jobs], env=environment, capture_output=True
    )
    assert (done.returncode, done.stdout) == (status, b""), done.stderr
    return [line.split()[-1] for line in log.read_text().splitlines()]


def test_each_job_adds_only_its_own_extra(folder):
    assert set_up(folder, "vm", "demo") == ["."]
    assert (folder / "tlbtrap.log").read_text() == "-m tlbtrap setup vm demo\n"
    assert set_up(folder, "check") == [".[test]"]
    assert set_up(folder, "test", "lint") == [".[lint]"]
    assert set_up(folder, "all") == set_up(folder, "demo") == []


def test_a_changed_list_or_a_moved_checkout_is_set_up_again(folder):
    assert set_up(folder, "all") == [".[lint,test]"]
    (folder / "pyproject.toml").write_text("changed")
    assert set_up(folder, "stress") == [".[test]"]
    assert set_up(folder, "lint") == [".[lint]"]
    assert set_up(folder.rename(folder.with_name("moved")), "lint") == [".[lint]"]


def test_an_upgrade_keeps_what_the_user_put_in_the_environment(folder):
    (folder / ".venv/bin").mkdir(parents=True)
    shutil.copy(folder / "scripts/python3", folder / ".venv/bin/python")
    (folder / ".venv/tlbtrap-setup").write_text(f"{folder.resolve()}\nthe last release's hash\n")
    (folder / ".venv/bin/jupyter").touch()
    assert set_up(folder, "demo") == ["."]
    assert (folder / ".venv/bin/jupyter").exists()


@pytest.mark.parametrize(("module", "again"), [("pip", ["."]), ("tlbtrap", [])])
def test_a_failure_of_either_half_fails_and_keeps_the_others_work(folder, module, again):
    (folder / f"fail-{module}").touch()
    assert set_up(folder, "demo", status=1) == ["."]
    (folder / f"fail-{module}").unlink()
    assert set_up(folder, "demo") == again
