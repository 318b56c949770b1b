"""Keeps one unpacked Linux tree in step with the series, touching only what differs.

A workspace, one for each source, holds:
    source/      the patched tree
    originals/   the unpatched copy of each file that a series ever changed
    additions/   an empty file for each one that a series ever added
    applied      the hash of the series in source/; absent while that is changing
    objects/     kbuild's output folders

The stock kernel has a second workspace, with only source/ and objects/. Taking the series out of
the first would change core headers, and so rebuild the patched kernels.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.build.files import read_if_present, write_if_changed
from tlbtrap.build.patching import fit
from tlbtrap.build.series import Series, read_series
from tlbtrap.build.source import Source, find_source, linux_version, unpack
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui


def linux_source() -> Path:
    """Return the unpacked, patched tree. It is the build's own: do not edit it."""
    with patched_tree(find_source(), read_series()) as tree:
        return tree


@contextmanager
def patched_tree(source: Source, series: Series) -> Iterator[Path]:
    """Yield the tree with the series applied. Builds share it, and it never changes during one."""
    workspace = cache.result_dir("linux", source.sha256)
    stamp = workspace / "applied"
    with ExitStack() as stack:
        # flock cannot turn an exclusive lock into a shared one atomically, so every user of the
        # tree holds this gate until it has its shared lock.
        with cache.lock("tree-gate"):
            if read_if_present(stamp) != series.sha256().encode():
                host.require(host.Job.KERNEL)
                with cache.lock("tree"):
                    if not workspace.exists():
                        _create(workspace, source)
                    wanted = _changed_files(workspace, series)
                    stamp.unlink(missing_ok=True)
                    _sync(workspace, wanted)
                    write_if_changed(stamp, series.sha256().encode())
            stack.enter_context(cache.lock("tree", shared=True))
        cache.claim(workspace)
        yield workspace / "source"


@contextmanager
def stock_tree(source: Source) -> Iterator[Path]:
    """Yield an unpatched tree, which shares no file and no lock with the patched one."""
    workspace = cache.result_dir("linux-stock", source.sha256)
    with cache.lock("tree-stock"):
        if not cache.claim(workspace):
            _create(workspace, source)
        yield workspace / "source"


def object_dir(tree: Path, name: str) -> Path:
    """Returns a long-lived output folder, which is pruned together with its tree."""
    folder = tree.parent / "objects" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _create(workspace: Path, source: Source) -> None:
    with cache.scratch(f"unpack-{workspace.parent.name}") as draft:
        unpack(source, draft / "source")
        cache.publish(draft, workspace, keep=1)


def _original(workspace: Path, name: str) -> bytes | None:
    """Returns a file's unpatched content. The first call saves it, before a patch changes it."""
    if (workspace / "additions" / name).is_file():
        return None
    content = read_if_present(workspace / "originals" / name)
    if content is None:
        content = read_if_present(workspace / "source" / name)
        note = workspace / ("additions" if content is None else "originals") / name
        write_if_changed(note, content or b"")
    return content


def _changed_files(workspace: Path, series: Series) -> dict[str, bytes | None]:
    """Returns each file that the series names, as the series leaves it. None means no file."""
    originals = {name: _original(workspace, name) for name in series.patched_paths()}
    for name in series.overlay:
        if name in originals or _original(workspace, name) is not None:
            raise TlbtrapError(f"the overlay is for new files, but Linux or a patch has {name}")
    fitted, version = fit(series.patches, originals), linux_version(workspace / "source")
    fitted.require_clean(version)
    for name in fitted.merged:
        ui.say(f"Merging {name} into Linux {version}, which differs near its hooks")
    return {**fitted.files, **series.overlay}


def _sync(workspace: Path, wanted: dict[str, bytes | None]) -> None:
    """Write the wanted files, and undo what only an earlier series did."""
    for notes in (workspace / "originals", workspace / "additions"):
        for name in [str(note.relative_to(notes)) for note in notes.rglob("*") if note.is_file()]:
            content = wanted[name] if name in wanted else _original(workspace, name)
            if content is None:
                (workspace / "source" / name).unlink(missing_ok=True)
            else:
                write_if_changed(workspace / "source" / name, content)
