"""Builds the model with sanitizers, once, and gives each machine its own driver process."""

import os
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import EMULATOR_INCLUDES

from .driver import Config, Machine

HERE = Path(__file__).resolve().parent
SOURCE_DIR = PROJECT / "emulator"
SOURCES = [*SOURCE_DIR.glob("migration/*.c"), SOURCE_DIR / "lib/lru.c", SOURCE_DIR / "lib/pool.c"]
COMPILE = [
    os.environ.get("CC", "cc"),
    *("-std=gnu11", "-g", "-Wall", "-Wextra", "-Werror"),
    *(f"-I{PROJECT / folder}" for folder in EMULATOR_INCLUDES),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
]


@pytest.fixture(scope="session")
def sanitized_migration_dir(tmp_path_factory) -> Path:
    """Holds the programs `driver` and `tlbtrap-migration`."""
    directory = tmp_path_factory.mktemp("migration")

    def compile_there(*arguments):
        subprocess.run([*COMPILE, *arguments], cwd=directory, check=True)

    compile_there("-c", *SOURCES)
    objects = list(directory.glob("*.o"))
    compile_there("-o", "driver", HERE / "driver.c", *objects)
    tool = PROJECT / "userspace-tools/tools/tlbtrap-migration/main.c"
    compile_there("-o", "tlbtrap-migration", tool, *objects)
    return directory


@pytest.fixture
def machine(sanitized_migration_dir):
    with ExitStack() as stack:
        driver = sanitized_migration_dir / "driver"
        yield lambda **sizes: stack.enter_context(closing(Machine(driver, Config(**sizes))))
