"""Loads a user's own models for the length of a run, on a machine that itself runs our kernel."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tlbtrap import host
from tlbtrap.build.model_files import ModelFiles, build_model_modules_for
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

HEADERS = Path("/lib/modules", os.uname().release, "build")
LOADED = Path("/sys/module")


@contextmanager
def loaded(files: ModelFiles) -> Iterator[None]:
    wanted = [file for file in files if not (LOADED / file.module).exists()]
    # On a kernel without tlbtrap, load nothing: attaching is about to report the problem.
    if not wanted or not host.TRAP_INTERFACE.exists():
        yield
        return
    if not (HEADERS / "Module.symvers").exists():
        raise TlbtrapError(f"--model-file needs the running kernel's headers, in {HEADERS}")

    folder = build_model_modules_for(wanted, HEADERS)
    with ExitStack() as stack:
        for file in wanted:
            if complaint := _run("insmod", str(folder / f"{file.module}.ko")):
                raise TlbtrapError(f"cannot load {printable(file.path)}: {complaint}")
            # rmmod fails if another run has begun to use the module, which should then stay.
            stack.callback(_run, "rmmod", file.module)
        yield


def _run(program: str, argument: str) -> str | None:
    """Run a program, and return what went wrong, or None if it succeeded."""
    if not (path := host.find_program(program)):
        return f"{program} is missing: install kmod"
    done = subprocess.run([path, argument], capture_output=True, errors="replace")
    return printable(done.stderr.strip()) or "it failed" if done.returncode else None
