"""Finds programs: on PATH, in sbin, beside Python, and among those that set-up has unpacked."""

import os
import shutil
import sys
from pathlib import Path

# Where set-up unpacks packages. The folder is in the Python environment, which the VM also sees.
UNPACKED = Path(sys.prefix, "unpacked")


def search_path() -> list[str]:
    """Returns PATH's folders, then sbin, which a user's PATH lacks, then the unpacked programs."""
    folders = os.get_exec_path()
    further = ("/usr/sbin", "/sbin", str(UNPACKED / "bin"))
    return [*folders, *(folder for folder in further if folder not in folders)]


def find_program(name: str) -> Path | None:
    """Find a program, looking beside Python first: its virtual environment may not be active."""
    folders = [str(Path(sys.executable).parent), *search_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None
