"""Builds the emulator with sanitizers, once, and gives each test its own driver process."""

import os
import subprocess
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import EMULATOR_INCLUDES

from .driver import Emulator

HERE = Path(__file__).resolve().parent
SOURCE_DIR = PROJECT / "emulator"
COMPILE = [
    os.environ.get("CC", "cc"),
    *("-std=gnu11", "-g", "-Wall", "-Wextra", "-Werror"),
    *(f"-I{PROJECT / folder}" for folder in EMULATOR_INCLUDES),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
]


@pytest.fixture(scope="session")
def sanitized_emulator_dir(tmp_path_factory) -> Path:
    """Holds the programs `driver` and `tlbtrap-spec`."""
    directory = tmp_path_factory.mktemp("emulator")

    def compile_there(*arguments):
        subprocess.run([*COMPILE, *arguments], cwd=directory, check=True)

    sources = [path for path in SOURCE_DIR.rglob("*.c") if path.parent.name != "trace"]
    compile_there("-c", *sources)
    objects = list(directory.glob("*.o"))
    compile_there("-o", "driver", "-Wl,--wrap=malloc", HERE / "driver.c", *objects)
    compile_there(
        "-o", "tlbtrap-spec", PROJECT / "userspace-tools/tools/tlbtrap-spec/main.c", *objects
    )
    return directory


@pytest.fixture
def emu(sanitized_emulator_dir):
    emulator = Emulator(sanitized_emulator_dir / "driver")
    yield emulator
    emulator.close()
