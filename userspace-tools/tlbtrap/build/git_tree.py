"""Makes a git tree of Linux in which the patches are commits, and exports them as files again.

The tag `base` is unpatched Linux, and `exported` is the last commit that was in step with the patch
files. An empty commit, the divider, starts each patch folder after the first: unlike a tag, it
survives a rebase.
"""

import os
import re
import subprocess
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.build.files import (
    PROJECT,
    Files,
    digest,
    read_if_present,
    snapshot,
    write_files,
    write_if_changed,
)
from tlbtrap.build.patching import fit
from tlbtrap.build.process import Log, clean_environment
from tlbtrap.build.series import PATCH_FOLDERS, Series, overlay_origins, patch_folders, read_patches
from tlbtrap.build.source import Source, find_source, linux_version, unpack
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui

FORMAT_FLAGS = ("--zero-commit", "--no-signature", "--no-numbered", "--no-stat")
DIVIDER = "=== {} ==="

# git ignores the user's settings, which could change the patches' bytes or name no author.
GIT_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "tlbtrap",
    "GIT_AUTHOR_EMAIL": "tlbtrap@localhost",
    "GIT_COMMITTER_NAME": "tlbtrap",
    "GIT_COMMITTER_EMAIL": "tlbtrap@localhost",
}


def make_tree() -> Path:
    """Create the tree, or bring it in step with the patch files unless that would lose work."""
    tree = _location()
    source = find_source()
    patches = read_patches()
    with cache.lock("git-tree"):
        if tree.exists():
            _require_committed(tree)
            if _git(tree, "rev-parse", "HEAD") != _git(tree, "rev-parse", "exported"):
                _require_exported(tree, patches)
            if _noted(tree, "source") != source.sha256:
                _discard(tree)
        if not tree.exists():
            _create(tree, source)
        _link_overlay(tree)
        _apply(tree, patches)
    return tree


def export_patches() -> list[str]:
    """Write the tree's commits as patch files, with `series` files. Returns the patches' names."""
    tree = _location()
    with cache.lock("git-tree"):
        if not tree.exists():
            raise TlbtrapError("there is no kernel tree to export from; run: make kernel-tree")
        _require_committed(tree)
        patches = _format_patches(tree)
        if not patches:
            raise TlbtrapError(f"{tree} has no commits after `base`; run: make kernel-tree")
        if _hash(read_patches()) not in (_noted(tree, "patches"), _hash(patches)):
            raise TlbtrapError(
                "the patch files have changed since the kernel tree was made, and exporting "
                f"would undo that. In {tree}, put your commits on a branch and run `git reset "
                "--hard exported`; then run `make kernel-tree` and cherry-pick them"
            )
        write_files(PROJECT, patches)
        for folder in {*patch_folders(), *(os.path.dirname(name) for name in patches)}:
            names = [Path(name).name for name in patches if os.path.dirname(name) == folder]
            write_if_changed(PROJECT / folder / "series", "".join(f"{n}\n" for n in names).encode())
            for stale in snapshot(PROJECT / folder, "*.patch").keys() - set(names):
                (PROJECT / folder / stale).unlink()
        _note_in_step(tree, patches)
    return list(patches)


def _location() -> Path:
    if not host.GIT.is_met():
        raise TlbtrapError(host.describe_missing([host.GIT]))
    return cache.cache_dir() / "kernel-tree"


def _git(tree: Path, *arguments: str | Path) -> str:
    done = subprocess.run(
        _git_command(tree, *arguments),
        env=clean_environment() | GIT_VARIABLES,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise TlbtrapError(f"git {arguments[0]} failed in {tree}: {done.stderr.strip()}")
    return done.stdout.strip()


def _git_command(tree: Path, *arguments: str | Path) -> list[str | Path]:
    # Without gc.auto=0, a fresh import would set off minutes of repacking in the background.
    return ["git", "-C", tree, "-c", "gc.auto=0", "-c", "core.looseCompression=1", *arguments]


def _hash(patches: Files) -> str:
    return digest(*(digest(name, patch) for name, patch in patches.items()))


def _noted(tree: Path, key: str) -> str:
    return _git(tree, "config", "--default=", f"tlbtrap.{key}")


def _note_in_step(tree: Path, patches: Files) -> None:
    _git(tree, "config", "tlbtrap.patches", _hash(patches))
    _git(tree, "tag", "--force", "exported")


def _require_committed(tree: Path) -> None:
    if any((tree / ".git" / state).exists() for state in ("rebase-apply", "rebase-merge")):
        raise TlbtrapError(f"{tree} is in the middle of a rebase or `git am`; finish or abort it")
    if _git(tree, "status", "--porcelain"):
        raise TlbtrapError(f"{tree} has uncommitted changes; commit or undo them")
    for link in _overlay_links(tree):
        if link.exists() and not link.is_symlink():
            raise TlbtrapError(f"{link} is no longer a link; move it back into the overlay")


def _require_exported(tree: Path, patches: Files) -> None:
    if _hash(_format_patches(tree)) != _hash(patches):
        raise TlbtrapError(f"{tree} has commits that are not exported; run: make export-patches")


def _discard(tree: Path) -> None:
    if _git(tree, "rev-list", "--max-count=1", "--all", "--not", "HEAD", "exported"):
        raise TlbtrapError(
            f"the Linux source has changed, but {tree} has other branches or a stash; "
            "delete them, or move the tree away"
        )
    cache.discard(tree)


def _create(tree: Path, source: Source) -> None:
    with cache.scratch("git-tree") as folder:
        draft = folder / "linux"
        unpack(source, draft)
        # Debian's .gitignore covers the whole top level, which hides new files from `git status`.
        if (ignores := draft / ".gitignore").exists():
            ignores.write_bytes(re.sub(rb"(?m)^/\*\n", b"", ignores.read_bytes()))
        with ui.progress("Committing the unpatched source"):
            _git(draft, "init", "--initial-branch=tlbtrap")
            _git(draft, "add", "--force", "--all")
            _git(draft, "commit", "--quiet", f"--message=Linux {linux_version(draft)}")
        _git(draft, "tag", "base")
        _git(draft, "config", "tlbtrap.source", source.sha256)
        _note_in_step(draft, {})
        draft.rename(tree)


def _overlay_links(tree: Path) -> list[Path]:
    lines = (tree / ".git/info/exclude").read_text().splitlines()
    return [tree / line[1:] for line in lines if line.startswith("/")]


def _link_overlay(tree: Path) -> None:
    for link in _overlay_links(tree):
        link.unlink(missing_ok=True)
    origins = overlay_origins()
    for name in origins:
        if (tree / name).exists():
            raise TlbtrapError(f"the overlay is for new files, but {tree} has {name}")
    write_if_changed(tree / ".git/info/exclude", "".join(f"/{n}\n" for n in origins).encode())
    for name, origin in origins.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).symlink_to(origin)


def _apply(tree: Path, patches: Files) -> None:
    if _hash(_format_patches(tree)) == _hash(patches) and list(_ranges(tree)) == patch_folders():
        _note_in_step(tree, patches)
        return
    _git(tree, "reset", "--quiet", "--hard", "base")
    # Noted before `git am` too, so that the user can resolve a conflict and then export.
    _note_in_step(tree, patches)
    paths = Series(patches, {}).patched_paths()
    fitted = fit(patches, {name: read_if_present(tree / name) for name in paths})
    with cache.scratch("git-am") as folder:
        # The series is one mailbox, so that `git am --continue` also applies the dividers.
        mailbox = folder / "series.mbox"
        mailbox.write_bytes(b"".join(_mails(fitted.patches)))
        Log("kernel-tree").run(
            _git_command(tree, "am", "--keep-non-patch", "--empty=keep", mailbox),
            f"a patch does not apply: resolve it in {tree}, then run `make export-patches`",
            env=clean_environment() | GIT_VARIABLES,
        )
    _note_in_step(tree, patches)


def _mails(patches: Files) -> list[bytes]:
    mails = []
    for folder in patch_folders():
        if folder != PATCH_FOLDERS[0]:
            mails.append(
                f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: tlbtrap <tlbtrap@localhost>\n"
                f"Subject: {DIVIDER.format(folder)}\n\n".encode()
            )
        mails += [patch for name, patch in patches.items() if os.path.dirname(name) == folder]
    return mails


def _ranges(tree: Path) -> dict[str, str]:
    """Returns the range of commits that belongs to each patch folder."""
    folders = {DIVIDER.format(folder): folder for folder in PATCH_FOLDERS[1:]}
    ranges = {}
    folder, start = PATCH_FOLDERS[0], "base"
    for line in _git(tree, "log", "--reverse", "--format=%H %s", "base..HEAD").splitlines():
        commit, _, subject = line.partition(" ")
        if subject in folders:
            ranges[folder] = f"{start}..{commit}^"
            folder, start = folders[subject], commit
    return ranges | {folder: f"{start}..HEAD"}


def _format_patches(tree: Path) -> dict[str, bytes]:
    patches = {}
    with cache.scratch("git-export") as output:
        for folder, commits in _ranges(tree).items():
            _git(tree, "format-patch", *FORMAT_FLAGS, "-o", output / folder, commits)
            for name, patch in snapshot(output, f"{folder}/*.patch").items():
                # Drop the "index" lines: their blob names change with every point release, even
                # where no hunk does.
                patches[name] = re.sub(rb"(?m)^index [0-9a-f]+\.\.[0-9a-f]+( \d+)?\n", b"", patch)
    return patches
