"""The installed package does the main job with its checkout gone."""

import os
import shutil
import subprocess
import sys

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.results import result

PIP = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"
GIT = "git", "-c", "user.name=A", "-c", "user.email=a@example.org"


@pytest.fixture
def clone(tmp_path):
    """With the uncommitted changes, so that it finds the kernel that the other tests use."""
    folder = tmp_path / "a clone"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0"):
        if (PROJECT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        subprocess.run([*GIT, *step], cwd=folder, check=True)
    return folder


@pytest.mark.vm
@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_it_runs_without_the_checkout(clone, tmp_path, way):
    package, site = f"git+{clone.as_uri()}", tmp_path / "site"
    if way == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "-w", tmp_path, clone], check=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, package], check=True)
    shutil.rmtree(clone)

    def installed(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    where = "from tlbtrap.build.files import PROJECT; print(PROJECT)"
    assert installed(sys.executable, "-c", where).startswith(str(site))
    # The same results in the cache mean the same sources, to the byte.
    here = subprocess.check_output([sys.executable, "-m", "tlbtrap", "build"], text=True)
    assert installed(site / "bin/tlbtrap", "build") == here

    job = ["run", "--memory=512M", "--paging=ca", "-o", "out", "--", "gups", "--size=16M"]
    installed(site / "bin/tlbtrap", *job, "--updates=9000")
    measured = result.load(tmp_path / "out")
    assert measured.counters["range.hits"] > 4096
    assert measured.provenance["command_line"] == ["tlbtrap", *job, "--updates=9000"]
    assert "<svg" in installed(site / "bin/tlbtrap", "report", "out", "--format=html")
