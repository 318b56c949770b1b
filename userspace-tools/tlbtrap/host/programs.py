"""Where programs are looked for."""

import os
import shutil
import sys
from pathlib import Path

# Packages that set-up has unpacked. They live in the Python environment, as the VM sees that.
UNPACKED = Path(sys.prefix, "unpacked")


def search_path() -> list[str]:
    """PATH, then sbin, which a user's PATH lacks, and last the unpacked programs."""
    folders = os.get_exec_path()
    further = ("/usr/sbin", "/sbin", str(UNPACKED / "bin"))
    return [*folders, *(folder for folder in further if folder not in folders)]


def find_program(name: str) -> Path | None:
    """Look beside Python first, because its virtual environment may not be active."""
    folders = [str(Path(sys.executable).parent), *search_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None
