"""Builds the model with sanitizers, once, and gives each machine its own driver process."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from ..sanitized import SOURCE_DIR, TOOLS_DIR, build
from .driver import Config, Machine

HERE = Path(__file__).resolve().parent
SOURCES = [*SOURCE_DIR.glob("migration/*.c"), SOURCE_DIR / "lib/lru.c", SOURCE_DIR / "lib/pool.c"]


@pytest.fixture(scope="session")
def sanitized_migration_dir(tmp_path_factory) -> Path:
    """Holds the programs `driver` and `tlbtrap-migration`."""
    programs = {
        "driver": [HERE / "driver.c"],
        "tlbtrap-migration": [TOOLS_DIR / "tlbtrap-migration/main.c"],
    }
    return build(tmp_path_factory.mktemp("migration"), SOURCES, programs)


@pytest.fixture
def machine(sanitized_migration_dir):
    with ExitStack() as stack:
        driver = sanitized_migration_dir / "driver"
        yield lambda **sizes: stack.enter_context(closing(Machine(driver, Config(**sizes))))
