"""Snapshots of source files: read once, then hashed and written out from memory.

What is built is thus always what was hashed, whatever is edited meanwhile.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has its own copy of the checkout's sources: see setup.py.
PROJECT = _PACKAGE / "sources" if (_PACKAGE / "sources").is_dir() else _PACKAGE.parents[1]

# The contents of files, by relative path.
Files = Mapping[str, bytes]


def snapshot(root: Path, *patterns: str) -> dict[str, bytes]:
    paths = {path.relative_to(root) for pattern in patterns for path in root.glob(pattern)}
    return {
        str(path): (root / path).read_bytes()
        for path in sorted(paths)
        if (root / path).is_file() and not _is_litter(path)
    }


def _is_litter(path: Path) -> bool:
    """Whether the file was left behind by an editor or by patch(1)."""
    return path.name.startswith((".", "#")) or path.name.endswith(("~", ".orig", ".rej"))


def digest(*parts: str | bytes | Files) -> str:
    """Returns a SHA-256 of the parts. The order of a mapping's entries does not affect it."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Mapping):
            part = digest(*(digest(name, part[name]) for name in sorted(part)))
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def write_if_changed(path: Path, content: bytes) -> None:
    """Write atomically. An unchanged file keeps its mtime, so make rebuilds nothing for it."""
    if read_if_present(path) == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)


def write_files(root: Path, files: Files) -> None:
    for name, content in files.items():
        write_if_changed(root / name, content)
