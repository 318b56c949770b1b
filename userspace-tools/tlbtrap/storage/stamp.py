"""What the provenance of every stored file starts with."""

import sys
from datetime import UTC, datetime
from typing import Any

import tlbtrap


def stamp() -> dict[str, Any]:
    return {
        "tlbtrap": tlbtrap.__version__,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "command_line": ["tlbtrap", *sys.argv[1:]],
    }
