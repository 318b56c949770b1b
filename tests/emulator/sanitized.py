"""Compiles the emulator's sources, and programs on top of them, with sanitizers."""

import os
import subprocess

from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import SOURCE_FLAGS

SOURCE_DIR = PROJECT / "emulator"
TOOLS_DIR = PROJECT / "userspace-tools/tools"
COMPILE = [
    os.environ.get("CC", "cc"),
    *("-std=gnu11", "-g", "-Wall", "-Wextra", "-Werror"),
    *SOURCE_FLAGS,
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
]


def build(directory, sources, programs):
    """`programs` has, by name, the arguments that link each one besides the sources' objects."""
    subprocess.run([*COMPILE, "-c", *sources], cwd=directory, check=True)
    objects = list(directory.glob("*.o"))
    for name, own in programs.items():
        subprocess.run([*COMPILE, "-o", name, *own, *objects], cwd=directory, check=True)
    return directory
