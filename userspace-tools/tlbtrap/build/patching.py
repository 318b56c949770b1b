"""Fits the series to one point release of Linux, on copies of the files that it changes."""

import difflib
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.build import source
from tlbtrap.build.files import Files, read_if_present, write_files
from tlbtrap.build.merge import merge, split_lines
from tlbtrap.build.process import clean_environment
from tlbtrap.build.series import Series, read_series
from tlbtrap.errors import TlbtrapError

# `make check-versions` has built and booted each of these releases.
KNOWN_VERSIONS = ("6.12.95", "6.12.107", "6.12.117", "6.12.122", "6.12.123", "6.12.124")
TARBALL_URL = "https://cdn.kernel.org/pub/linux/kernel/v6.x/linux-{}.tar.xz"

# As with `git am`, no fuzz is allowed. --force keeps patch from asking questions, and from guessing
# that a patch is reversed.
PATCH = ("patch", "--strip=1", "--fuzz=0", "--force", "--no-backup-if-mismatch")

# The contents of files, by path in the Linux tree. None stands for a file that does not exist.
Contents = Mapping[str, bytes | None]


class Fitted(NamedTuple):
    patches: Files  # the given patches, with each merged part replaced by a fresh diff
    files: Contents  # the files after those patches, without the parts that conflict
    merged: list[str]  # the names of the patches that needed a merge
    conflicts: list[tuple[str, str]]  # a patch, and the file to which it does not apply

    def require_clean(self, version: str) -> None:
        if not self.conflicts:
            return
        patch, path = self.conflicts[0]
        raise TlbtrapError(
            f"{patch} does not apply to {path} of Linux {version}. The patches are known to work "
            f"on {', '.join(KNOWN_VERSIONS)}: download {TARBALL_URL.format(KNOWN_VERSIONS[-1])} "
            "and set TLBTRAP_LINUX to it, or resolve the conflict with `make kernel-tree`"
        )


def fit(patches: Files, originals: Contents) -> Fitted:
    if not host.find_program(PATCH[0]):
        host.require(host.Job.KERNEL)
    fitted, merged, conflicts = {}, [], []
    with tempfile.TemporaryDirectory(prefix="tlbtrap-patch-") as folder:
        copies = Path(folder)
        write_files(copies, {name: text for name, text in originals.items() if text is not None})
        for name, patch in patches.items():
            parts = re.split(rb"(?m)^(?=diff --git )", patch)
            for index, part in enumerate(parts):
                # Skip the commit message, which has no hunk.
                if not re.search(rb"(?m)^(diff --git |@@ )", part):
                    continue
                path = min(Series({name: part}, {}).patched_paths(), default="its file")
                if not (applied := _fit_part(part, copies, path)):
                    conflicts.append((name, path))
                elif applied != part:
                    parts[index] = applied
                    merged.append(name)
            fitted[name] = b"".join(parts)
        files = {name: read_if_present(copies / name) for name in originals}
    return Fitted(fitted, files, list(dict.fromkeys(merged)), conflicts)


def fit_to_source(series: Series, path: Path) -> tuple[Fitted, str]:
    """Fit the series to a tarball or tree. Returns the outcome, and the version of that Linux.

    Only the files that the series changes, and the Makefile, are unpacked.
    """
    names = series.patched_paths()
    with tempfile.TemporaryDirectory(prefix="tlbtrap-source-") as folder:
        tree = path if path.is_dir() else _extract(path, {"Makefile", *names}, Path(folder))
        version = source.linux_version(tree, origin=path)
        fitted = fit(series.patches, {name: read_if_present(tree / name) for name in names})
    fitted.require_clean(version)
    return fitted, version


def try_series() -> str:
    """Returns how the patches apply to the local source. Only a temporary folder is written."""
    path = source.local_source()
    if not path:
        raise TlbtrapError("there is no Linux source to try the patches on")
    fitted, version = fit_to_source(read_series(), path)
    by_merge = f", {len(fitted.merged)} of them by a merge" if fitted.merged else ""
    return f"all {len(fitted.patches)} apply to Linux {version}{by_merge}"


def _apply(diff: bytes, folder: Path) -> bool:
    """Apply a diff, after a dry run, so that a diff with one failing hunk changes nothing."""
    return all(
        not subprocess.run(
            [*PATCH, *options], input=diff, cwd=folder, env=clean_environment(), capture_output=True
        ).returncode
        for options in (["--dry-run"], [])
    )


def _fit_part(diff: bytes, folder: Path, path: str) -> bytes | None:
    """Apply one file's diff. Return it as it was applied, or None on a conflict."""
    # Latin-1 maps every byte to a character and back.
    old = (read_if_present(folder / path) or b"").decode("latin-1")
    applies = _apply(diff, folder)
    new = merge(diff.decode("latin-1"), old) if old else None
    if new is None:
        return diff if applies else None
    # If merge() and `patch` disagree, merge() wins: `patch` takes the nearest match in
    # any function.
    if applies and read_if_present(folder / path) == new.encode("latin-1"):
        return diff
    (folder / path).write_bytes(old.encode("latin-1"))
    hunks = difflib.unified_diff(split_lines(old), split_lines(new), f"a/{path}", f"b/{path}")
    anew = f"diff --git a/{path} b/{path}\n{''.join(hunks)}".encode("latin-1")
    return anew if _apply(anew, folder) else None


def _extract(tarball: Path, names: Iterable[str], folder: Path) -> Path:
    members = "--wildcards", "--no-wildcards-match-slash", *(f"*/{name}" for name in names)
    # tar also fails for a file that this release lacks. That error is ignored here, and the file
    # shows as a conflict later.
    done = subprocess.run(
        ["tar", "-xf", tarball, "-C", folder, "--strip-components=1", "--no-same-owner", *members],
        env=clean_environment() | {"XZ_OPT": "--threads=0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    for line in done.stderr.splitlines():
        if not re.search(r"Not found in archive|due to previous errors", line):
            raise TlbtrapError(f"cannot unpack {tarball}: {line}")
    return folder
