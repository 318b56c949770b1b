import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tools.support")


@pytest.fixture
def workdir(shared_dir: Path) -> Path:
    """An empty folder that both the host and the shared VM can write."""
    return Path(tempfile.mkdtemp(dir=shared_dir))
