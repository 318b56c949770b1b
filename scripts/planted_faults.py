"""`make planted-faults`: plant each fault in a copy of the checkout, and see a test fail."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tlbtrap import cli
from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui

FAULTS = {path.stem: path for path in sorted((PROJECT / "tests/planted").glob("*.patch"))}

# `tlbtrap build` carries on without a tool that does not compile. That tool's tests would then fail
# and look like a catch, so this script stops at any disabled tool.
BUILD_EVERY_TOOL = """
from tlbtrap.build import tools
if names := tools.disabled(tools.build_tools()):
    raise SystemExit(f"there would be no {', '.join(names)}")
"""


def tests_for(fault: Path) -> list[str]:
    """Returns the tests that the patch names. Running all of `make test` would only take longer."""
    named = re.search(r"^Tests: (.+)$", fault.read_text(), re.MULTILINE)
    if not named:
        raise TlbtrapError(f"{fault} has no line that starts with 'Tests: '")
    return named[1].split()


def first_failure(fault: Path) -> str | None:
    """Returns the name of the first test that fails with the fault planted, or None."""
    with tempfile.TemporaryDirectory(prefix="tlbtrap-planted-") as folder:
        copy, outcomes = Path(folder, "checkout"), Path(folder, "outcomes.xml")
        shutil.copytree(PROJECT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))

        def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                command,
                cwd=copy,
                env=os.environ | {"PYTHONPATH": str(copy / "userspace-tools")},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )

        # Build before the tests, so that a fault which does not compile cannot pass as caught.
        for step in (
            ("git", "apply", fault),
            (sys.executable, "-c", BUILD_EVERY_TOOL),
            (sys.executable, "-m", "tlbtrap", "build"),
        ):
            if (done := run(*step)).returncode:
                raise TlbtrapError(f"cannot plant {fault.stem}: {done.stdout.strip()}")

        pytest = sys.executable, "-m", "pytest", "--exitfirst", f"--junitxml={outcomes}"
        done = run(*pytest, *tests_for(fault))
        if not done.returncode:
            return None
        # An error in a fixture does not count as a catch, because the test did not run.
        failed = outcomes.exists() and ElementTree.parse(outcomes).findall(".//testcase[failure]")
        if not failed:
            raise TlbtrapError(f"the tests for {fault.stem} did not run:\n{done.stdout.strip()}")
        return f"{failed[0].get('classname')}.{failed[0].get('name')}"


def main() -> int:
    missed = []
    for name in cli.choose("fault", FAULTS, __doc__):
        with ui.progress(f"Planting the fault {name}"):
            test = first_failure(FAULTS[name])
        print(f"{name}: {f'caught by {test}' if test else 'MISSED'}", flush=True)
        if not test:
            missed.append(name)
    if missed:
        raise TlbtrapError(f"no test caught {', '.join(missed)}")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
