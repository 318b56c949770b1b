"""Reads the project's changes to Linux: the patch series and the overlay of new files."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tlbtrap.build.files import PROJECT, Files, digest, snapshot
from tlbtrap.errors import TlbtrapError

# The folders, in the order in which their patches are applied. Only the first must exist.
PATCH_FOLDERS = ("mm-patches", "kvm-patches")
KCONFIG_IN_TREE = "mm/tlbtrap/Kconfig"


class Series(NamedTuple):
    patches: Files  # by path in the checkout, in order
    overlay: Files  # by path in the Linux tree

    def sha256(self) -> str:
        return digest(*self.patches.values(), self.overlay)

    def patched_paths(self) -> set[str]:
        """Returns the files of Linux that the patches change, create or remove."""
        paths = set()
        for name, patch in self.patches.items():
            for match in re.finditer(rb"^(?:diff --git|---|\+\+\+) ([ab]/.*)", patch, re.MULTILINE):
                for path in re.findall(r"(?:^| )[ab]/(\S+)", match[1].decode()):
                    if path.startswith("/") or ".." in PurePosixPath(path).parts:
                        raise TlbtrapError(f"{name} changes {path}, which is outside the tree")
                    paths.add(path)
        return paths


def read_series() -> Series:
    overlay = {name: origin.read_bytes() for name, origin in overlay_origins().items()}
    return Series(read_patches(), overlay)


def patch_folders() -> list[str]:
    first, *others = PATCH_FOLDERS
    return [first, *(folder for folder in others if (PROJECT / folder / "series").exists())]


def read_patches() -> dict[str, bytes]:
    patches = {}
    for folder in patch_folders():
        for line in (PROJECT / folder / "series").read_text().splitlines():
            if name := line.partition("#")[0].strip():
                patches[f"{folder}/{name}"] = (PROJECT / folder / name).read_bytes()
    return patches


def overlay_origins() -> dict[str, Path]:
    """Returns where the checkout keeps each file of the overlay, by path in the Linux tree."""
    origins = {KCONFIG_IN_TREE: PROJECT / "Kconfig"}
    for folder in patch_folders():
        root = PROJECT / folder / "files"
        origins |= {name: root / name for name in snapshot(root, "**/*")}
    return origins
