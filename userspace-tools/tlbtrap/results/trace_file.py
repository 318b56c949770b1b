"""Records a trace under a hidden name, and moves it to DIR/trace.bin only once it is whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.host.process_files import Locate
from tlbtrap.results import result
from tlbtrap.storage import new_file
from tlbtrap.terminal.text import printable


@contextmanager
def draft_for(folder: Path, *, wanted: bool) -> Iterator[Path | None]:
    """Yield the path to record to, in a new hidden folder on the same file system as `folder`."""
    if not wanted:
        yield None
        return
    result.check_destination(folder, result.TRACE_NAME)
    stage = tempfile.mkdtemp(prefix=".tlbtrap-trace-", dir=new_file.nearest_folder(folder))
    draft = Path(stage).resolve() / result.TRACE_NAME
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        with suppress(FileNotFoundError):  # save() has renamed the folder to keep it
            draft.parent.rmdir()


def save(
    measured: result.Result, draft: Path | None, folder: Path, locate: Locate | None = None
) -> None:
    """Save the trace, if there is one, and then the result, whose file marks a complete folder."""
    if draft:
        try:
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            folder.mkdir(parents=True, exist_ok=True)
            new_file.publish(draft, folder / result.TRACE_NAME)
        except OSError as error:
            # Keep both files in the draft's folder. The result must not land beside another run's
            # trace, and must not be lost, as it may be hours' work.
            stage = draft.parent
            kept = stage.rename(stage.with_name(stage.name.removeprefix(".")))
            result.save(measured, kept, locate)
            raise TlbtrapError(
                f"cannot write {printable(folder / result.TRACE_NAME)}: {error.strerror}; "
                f"the trace and the result are in {printable(kept)}"
            ) from None
    result.save(measured, folder, locate)
