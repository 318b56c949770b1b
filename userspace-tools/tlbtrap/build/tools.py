"""Builds the C library, the static programs and the workloads.

A program that cannot be built is disabled: a script takes its place, and gives the reason.
"""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.build.files import PROJECT, Files, digest, read_if_present, snapshot, write_files
from tlbtrap.build.process import CommandFailed, Log, clean_environment, make_command
from tlbtrap.errors import TlbtrapError
from tlbtrap.host.requirements import shortfall
from tlbtrap.terminal import ui

SOURCES = (
    "userspace-tools/Makefile",
    "userspace-tools/lib/*.[ch]",
    "userspace-tools/common/**/*.[ch]",
    "userspace-tools/tools/*/*.[ch]",
    "emulator/**/*.[ch]",
    "benchmarks/workloads/*.[ch]",
    "mm-patches/files/include/uapi/linux/*.h",
)
# The include path of any code that uses the emulator. emulator/lib is on it, so that a model can
# include those headers without naming their folder.
EMULATOR_INCLUDES = ("emulator", "emulator/lib")
# For a program outside the Makefile that is compiled from the sources of the emulator or a tool.
SOURCE_FLAGS = (
    "-D_GNU_SOURCE",
    *(f"-iquote{PROJECT / folder}" for folder in EMULATOR_INCLUDES),
    f"-iquote{PROJECT}/userspace-tools/tools/tlbtrap-replay",
    f"-I{PROJECT}/userspace-tools/lib",
    f"-I{PROJECT}/mm-patches/files/include/uapi",
)
BPF_PROGRAMS = ("tlbtrap-faults", "tlbtrap-unmovable")
# A result has this file if any program is disabled. It holds the reasons, by program.
DISABLED = "disabled.json"
# Installing any package changes one of these files.
PACKAGE_DATABASES = (Path("/var/lib/dpkg/status"), Path("/usr/lib/sysimage/rpm/rpmdb.sqlite"))

_DIAGNOSIS = re.compile(r"error:|undefined reference|cannot find|No such file")


class _Results:
    """The cache folders that a build of these sources can go to.

    An incomplete build's key also holds what the machine lacked or had installed, so that the build
    is tried again when that changes.
    """

    def __init__(self, sources: Files) -> None:
        key = digest(sources)
        lacking = [need.evidence for need in host.missing(host.Job.BPF)]
        installed = [str(path.stat().st_mtime_ns) for path in PACKAGE_DATABASES if path.exists()]
        self.complete = cache.result_dir("tools", key)
        self.without_bpf = cache.result_dir("tools", digest(key, "without", *lacking))
        self.with_failures = cache.result_dir("tools", digest(key, *lacking, *installed))

    def existing(self, retry: bool = False) -> Path | None:
        usable = (self.complete, self.without_bpf, *([] if retry else [self.with_failures]))
        return next(filter(cache.claim, usable), None)


def built_tools() -> Path | None:
    """Returns the folder that `build_tools` would return, or None if it would have to build."""
    return _Results(snapshot(PROJECT, *SOURCES)).existing()


def build_tools(retry: bool = False) -> Path:
    """Return a folder with bin/, lib/libtlbtrap.a and include/, built if need be.

    A program that failed to build is tried again once a package is installed, or with `retry`.
    """
    sources = snapshot(PROJECT, *SOURCES)
    results = _Results(sources)
    if result := results.existing(retry):
        return result
    with cache.lock("tools"):
        if result := results.existing(retry):
            return result
        host.require(host.Job.TOOLS)
        # The tools are built from scratch each time: that takes seconds, and nothing goes stale.
        with ui.progress("Building the tools"), cache.scratch("tools") as stage:
            write_files(stage, sources)
            draft = stage / "out"
            left_out, failed = _make(stage / "userspace-tools", draft)
            _disable(draft, left_out | failed)
            result = results.without_bpf if left_out else results.complete
            result = results.with_failures if failed else result
            if result.exists() and disabled(result).keys() != disabled(draft).keys():
                cache.discard(result)
            if not result.exists():
                cache.publish(draft, result)
    for name, reason in failed.items():
        ui.warn(_complaint(name, reason))
    if left_out:
        ui.say(f"Left out {' and '.join(left_out)}: {shortfall(host.Job.BPF)}")
    return result


def disabled(tools: Path) -> dict[str, str]:
    """Returns the programs of a result that could not be built, each with the reason."""
    reasons: dict[str, str] = json.loads(read_if_present(tools / DISABLED) or "{}")
    return reasons


def require_program(name: str) -> None:
    """Fail if the program is disabled. This is for callers that would hide its own message."""
    if reason := disabled(build_tools()).get(name):
        raise TlbtrapError(_complaint(name, reason))


def _complaint(name: str, reason: str) -> str:
    return f"{name} is disabled: {reason}"


def _make(folder: Path, output: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Build the programs. Returns those left out and those that failed, each with its reason."""
    make = make_command(folder, "--silent", f"O={output}")

    def ask(goal: str | Path) -> subprocess.CompletedProcess[str]:
        environment = clean_environment()
        return subprocess.run([*make, goal], env=environment, capture_output=True, errors="replace")

    names = ask("list").stdout.split()
    lacking = shortfall(host.Job.BPF)
    left_out = {name: lacking for name in BPF_PROGRAMS if lacking and name in names}
    goals = {name: output / "bin" / name for name in names if name not in left_out}
    failed = {}
    try:
        command = [*make, "--keep-going", "library", *map(str, goals.values())]
        Log("tools").run(command, "the tools did not build")
    except CommandFailed as failure:
        if failure.killed or ask("library").returncode:
            raise
        # Retry one program at a time, because a parallel make's log does not say which program an
        # error belongs to.
        for name, goal in goals.items():
            if (alone := ask(goal)).returncode:
                failed[name] = f"it did not build ({_first_error(alone.stderr)})"
    shutil.rmtree(output / "obj", ignore_errors=True)
    return left_out, failed


def _first_error(messages: str) -> str:
    lines = messages.strip().splitlines() or ["make gave no reason"]
    return next(filter(_DIAGNOSIS.search, lines), lines[-1]).strip()


def _disable(output: Path, reasons: dict[str, str]) -> None:
    (output / "bin").mkdir(exist_ok=True)
    for name, reason in reasons.items():
        message = shlex.quote(f"tlbtrap: {_complaint(name, reason)}")
        script = output / "bin" / name
        script.write_text(f"#!/bin/sh\nprintf '%s\\n' {message} >&2\nexit 127\n")
        script.chmod(0o755)
    if reasons:
        (output / DISABLED).write_text(json.dumps(reasons, indent=2) + "\n")
