"""Builds the emulator with sanitizers, once, and gives each test its own driver process."""

from pathlib import Path

import pytest

from .driver import Emulator
from .sanitized import SOURCE_DIR, TOOLS_DIR, build

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="session")
def sanitized_emulator_dir(tmp_path_factory) -> Path:
    """Holds the programs `driver` and `tlbtrap-spec`."""
    sources = [path for path in SOURCE_DIR.rglob("*.c") if path.parent.name != "trace"]
    programs = {
        "driver": ["-Wl,--wrap=malloc", HERE / "driver.c"],
        "tlbtrap-spec": [TOOLS_DIR / "tlbtrap-spec/main.c"],
    }
    return build(tmp_path_factory.mktemp("emulator"), sources, programs)


@pytest.fixture
def emu(sanitized_emulator_dir):
    emulator = Emulator(sanitized_emulator_dir / "driver")
    yield emulator
    emulator.close()
