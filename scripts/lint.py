"""`make lint`: run every linter, or the named ones, and fail on any finding."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lint_checkpatch import checkpatch
from lint_kernel import sparse_and_warnings
from tlbtrap import cli
from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError


def _python_tool(program: str, *arguments: str) -> list[str]:
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=PROJECT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return [done.stdout.rstrip()] if done.returncode else []


def ruff() -> list[str]:
    return _python_tool("ruff", "check") + _python_tool("ruff", "format", "--diff")


def mypy() -> list[str]:
    return _python_tool("mypy")


def imports() -> list[str]:
    return _python_tool("lint-imports", "--no-cache", "--no-logo")


# Each linter returns a list of its findings.
LINTERS: dict[str, Callable[[], list[str]]] = {
    "ruff": ruff,
    "mypy": mypy,
    "imports": imports,
    "checkpatch": checkpatch,
    "sparse": sparse_and_warnings,
}


def main() -> int:
    chosen = cli.choose("linter", LINTERS, __doc__)

    failed = []
    for name in chosen:
        findings = LINTERS[name]()
        print(*findings, f"{name}: {'FAILED' if findings else 'ok'}", sep="\n", flush=True)
        if findings:
            failed.append(name)
    if failed:
        raise TlbtrapError(f"findings from {', '.join(failed)}")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
