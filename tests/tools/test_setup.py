"""scripts/setup.sh, with stand-ins for the package manager: it leaves no redis service running."""

import os
import shutil
import subprocess

import pytest

from tlbtrap.build.files import PROJECT

STAND_INS = {
    # Names the missing package, and then fails to make a virtual environment, which ends set-up.
    "python3": 'case "$*" in *packages_to_set_up*) echo redis-server;; *venv*) exit 9;; esac',
    "sudo": 'exec "$@"',
    "apt-get": 'case "$*" in *install*) touch installed; exit $APT_STATUS;; esac',
    "dpkg-query": "[ -e installed ] && printf installed",
    "service": 'echo "$@" >>log',
    "update-rc.d": 'echo "$@" >>log',
}
RETIRED = "redis-server stop\nredis-server disable\n"


@pytest.mark.parametrize(
    ("users_own", "apt_status", "status", "log"),
    [(False, 0, 9, RETIRED), (False, 100, 1, RETIRED), (True, 0, 9, "")],
)
def test_only_a_new_redis_service_is_turned_off(tmp_path, users_own, apt_status, status, log):
    scripts = tmp_path / "scripts"
    scripts.mkdir()
    shutil.copy(PROJECT / "scripts/setup.sh", scripts)
    for name, body in STAND_INS.items():
        (scripts / name).write_text(f"#!/bin/sh\n{body}\n")
        (scripts / name).chmod(0o755)
    for name in ["log", "pyproject.toml", *(["installed"] if users_own else [])]:
        (tmp_path / name).touch()

    environment = {"PATH": f"{scripts}:{os.defpath}", "APT_STATUS": str(apt_status)}
    done = subprocess.run([scripts / "setup.sh"], env=environment, capture_output=True)
    assert (done.returncode, (tmp_path / "log").read_text()) == (status, log), done.stderr
