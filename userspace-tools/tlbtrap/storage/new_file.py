"""Files that appear whole or not at all, and never replace another."""

import errno
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable


def check(path: Path, advice: str = "choose another name") -> None:
    """Refuse a path that write() would refuse, and create nothing."""
    folder = path.parent
    try:
        if os.path.lexists(path):
            raise TlbtrapError(f"{printable(path)} exists; {advice}")
        with suppress(FileNotFoundError):
            folder.stat()  # a name that is too long, say
        tempfile.NamedTemporaryFile(dir=nearest_folder(folder)).close()
    except OSError as error:
        raise TlbtrapError(f"cannot write to {printable(folder)}: {error.strerror}") from None


def nearest_folder(folder: Path) -> Path:
    """The folder, or the nearest one above it that exists."""
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tlbtrap-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_or_show(path: Path, content: bytes, subject: str, shown: str | None = None) -> None:
    """For what may be hours' work: if it cannot be written, it goes to stderr, or `shown` does.

    `subject` names it in the error, with its verb: "the counts are".
    """
    try:
        write(path, content)
    except OSError as error:
        ui.say(os.fsdecode(content) if shown is None else shown)
        raise TlbtrapError(
            f"cannot write {printable(path)}: {error.strerror}; {subject} printed above"
        ) from None


def publish(draft: Path, path: Path) -> None:
    """Unlike rename(), link() fails if the name is taken."""
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS):
            raise
        # A file system without hard links: claim the name, then fill it.
        path.touch(exist_ok=False)
        draft.replace(path)
