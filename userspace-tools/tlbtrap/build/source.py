"""Finds, identifies and unpacks the unpatched Linux source."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.build.files import digest, read_if_present, write_if_changed
from tlbtrap.build.process import Log, clean_environment
from tlbtrap.errors import TlbtrapError
from tlbtrap.host.distribution import Family, family, install_advice
from tlbtrap.terminal import ui

RELEASES = "https://cdn.kernel.org/pub/linux/kernel/v6.x/"


class Source(NamedTuple):
    path: Path  # a tarball or a tree
    sha256: str
    # A hash of the files' sizes and times. It is cheap, and changes whenever the content does.
    fingerprint: str


def is_packaged() -> bool:
    """Whether this distribution packages our series of Linux. Ubuntu and Fedora do not."""
    return family() is Family.DEBIAN


def remedy() -> str:
    """Returns advice on how to get the source on this machine."""
    by_hand = (
        f"download a linux-{host.LINUX_SERIES}.y tarball from {RELEASES} "
        "and set TLBTRAP_LINUX to its path"
    )
    if not is_packaged():
        return by_hand
    advice = install_advice([host.LINUX_PACKAGE])
    return f"{advice} (Debian 12 has it in bookworm-security), or {by_hand}"


def local_source() -> Path | None:
    """Returns the source that a build would use, or None if it has yet to be downloaded."""
    if named := os.environ.get("TLBTRAP_LINUX"):
        path = Path(named).expanduser().resolve()
        if not path.exists():
            raise TlbtrapError(f"TLBTRAP_LINUX names {path}, which does not exist")
        if path.is_dir():
            linux_version(path, origin=path)
        return path
    return next((path for path in (host.LINUX_TARBALL, _downloaded()) if path.exists()), None)


def find_source() -> Source:
    path = local_source() or _download()
    fingerprint = _fingerprint(path)
    memo = cache.cache_dir() / "source-hashes" / fingerprint
    if not memo.exists():
        with cache.lock("source"), ui.progress(f"Hashing {path}"):
            write_if_changed(memo, _hash(path).encode())
    return Source(path, memo.read_text(), fingerprint)


def unpack(source: Source, tree: Path) -> None:
    """Make `tree`, a new folder, a copy of the source."""
    with ui.progress(f"Unpacking {source.path}"):
        if source.path.is_dir():
            shutil.copytree(source.path, tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        else:
            tree.mkdir()
            Log("unpack").run(
                ["tar", "-xf", source.path, "-C", tree, "--strip-components=1", "--no-same-owner"],
                f"cannot unpack {source.path}",
                env=clean_environment() | {"XZ_OPT": "--threads=0"},
            )
    if _fingerprint(source.path) != source.fingerprint:
        raise TlbtrapError(f"{source.path} changed while it was being read; try again")
    linux_version(tree, origin=source.path)


def linux_version(tree: Path, origin: Path | None = None) -> str:
    """Returns the tree's version, such as 6.12.57. Any other series than ours is an error."""
    makefile = (read_if_present(tree / "Makefile") or b"").decode(errors="replace")
    numbers = re.findall(r"^(?:VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)$", makefile, re.MULTILINE)
    version = ".".join(numbers)
    if not version.startswith(f"{host.LINUX_SERIES}."):
        found = f"Linux {version}" if version else "no Linux source"
        raise TlbtrapError(f"{origin or tree} holds {found}; tlbtrap needs {host.LINUX_SERIES}.y")
    return version


def _downloaded() -> Path:
    return cache.cache_dir() / "downloads" / host.LINUX_TARBALL.name


def _download() -> Path:
    """Download Debian's source package and take the tarball out of it. This needs no root."""
    tarball = _downloaded()
    failure = f"no Linux source; {remedy()}"
    if not is_packaged():
        raise TlbtrapError(failure)
    with cache.lock("source"):
        if tarball.exists():
            return tarball
        with ui.progress(f"Downloading {host.LINUX_PACKAGE}"), cache.scratch("download") as folder:
            log = Log("download")
            # apt-get gets the whole environment, which may hold proxy settings.
            log.run(
                ["apt-get", "download", host.LINUX_PACKAGE], failure, cwd=folder, env=os.environ
            )
            log.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder / "root"], failure)
            tarball.parent.mkdir(exist_ok=True)
            (folder / "root" / host.LINUX_TARBALL.relative_to("/")).rename(tarball)
    return tarball


def _tree_entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name == ".git":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _tree_entries(entry.path)
        else:
            yield entry


def _fingerprint(path: Path) -> str:
    lines = []
    for file in _tree_entries(path) if path.is_dir() else [path]:
        status = file.stat(follow_symlinks=False)
        lines.append(
            f"{os.fspath(file)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        )
    return digest(os.fsencode("\n".join(lines)))


def _hash(path: Path) -> str:
    if not path.is_dir():
        return _hash_file(path)
    return digest(
        *(
            digest(
                os.fsencode(os.path.relpath(entry, path)),
                os.readlink(entry) if entry.is_symlink() else _hash_file(Path(entry)),
            )
            for entry in _tree_entries(path)
        )
    )


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
