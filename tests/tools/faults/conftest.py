"""The tests' own programs."""

import subprocess
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT

HEADER_FOLDERS = [
    "benchmarks/workloads",
    "userspace-tools/tools/tlbtrap-faults",
    "userspace-tools/lib",
    "mm-patches/files/include/uapi",
]


@pytest.fixture(scope="session")
def compile_program(shared_dir):
    """Builds one of programs/*.c where the VM can run it."""

    def build(name, *flags):
        headers = [f"-I{PROJECT / folder}" for folder in HEADER_FOLDERS]
        source, program = Path(__file__).parent / f"programs/{name}.c", shared_dir / name
        strict = ["-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
        subprocess.run(["cc", *strict, *flags, *headers, source, "-o", program], check=True)
        return program

    return build
