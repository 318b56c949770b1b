import subprocess
import tempfile
from pathlib import Path

import pytest

from tlbtrap.measure.machines import tools_folder
from tools.support import DATA


@pytest.fixture
def workdir(shared_dir: Path) -> Path:
    """An empty folder that both the host and the shared VM can write."""
    return Path(tempfile.mkdtemp(dir=shared_dir))


@pytest.fixture(scope="session")
def sweeper(shared_dir: Path) -> Path:
    """data/sweeper.c, built against the installed headers."""
    program = Path(tempfile.mkdtemp(dir=shared_dir), "sweeper")
    flags = ["-O1", "-static", "-Wall", "-Werror", f"-I{tools_folder().parent}/include"]
    subprocess.run(["gcc", *flags, DATA / "sweeper.c", "-o", program], check=True)
    return program
