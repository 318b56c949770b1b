"""Runs the kernel's checkpatch.pl on every C file and patch of the project."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tlbtrap.build import linux_source
from tlbtrap.build.files import PROJECT
from tlbtrap.build.series import PATCH_FOLDERS, read_patches
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui

KERNEL_FOLDERS = (*PATCH_FOLDERS, "kmod", "emulator")

# The types of checkpatch message that cannot apply to user-space code, each with the reason.
IGNORED_IN_USER_SPACE = {
    "ENOSYS": "a program has to recognize a kernel without our system call",
    "PREFER_DEFINED_ATTRIBUTE_MACRO": "__printf() and the like are the kernel's macros",
    "PREFER_FALLTHROUGH": "so is fallthrough",
    "PREFER_KERNEL_TYPES": "u64 is the kernel's type",
    "SSCANF_TO_KSTRTO": "the C library has no kstrto*()",
    "STRCPY": "nor strscpy()",
    "STRNCPY": "nor strscpy()",
    "VOLATILE": "signal handlers and workloads need it, and have no READ_ONCE()",
}


def checkpatch() -> list[str]:
    script = linux_source() / "scripts/checkpatch.pl"
    with ui.progress("Running checkpatch"), ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = pool.map(partial(_check, script), [*read_patches(), *_c_files()])
        return [report for report in reports if report]


def _c_files() -> list[str]:
    """Returns the C files that git tracks, and the new ones that it does not ignore."""
    listing = subprocess.run(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.[ch]"],
        cwd=PROJECT,
        capture_output=True,
        text=True,
    )
    if listing.returncode:
        raise TlbtrapError(f"cannot list the C files: {listing.stderr.strip()}")
    return [name for name in listing.stdout.split("\0") if (PROJECT / name).is_file()]


def _check(script: Path, name: str) -> str:
    if name.endswith(".patch"):
        # The patch goes on stdin, because checkpatch takes any file that git tracks for
        # source code.
        arguments = ["--no-signoff", "-"]
    elif Path(name).parts[0] in KERNEL_FOLDERS:
        arguments = ["--file", name]
    else:
        arguments = [f"--ignore={','.join(IGNORED_IN_USER_SPACE)}", "--file", name]
    done = subprocess.run(
        ["perl", script, "--no-tree", "--terse", "--no-summary", "--show-types", *arguments],
        cwd=PROJECT,
        input=(PROJECT / name).read_text(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if not done.returncode:
        return ""
    return re.sub(r"(?m)^-:", f"{name}:", done.stdout.strip()) or f"{name}: checkpatch failed"
