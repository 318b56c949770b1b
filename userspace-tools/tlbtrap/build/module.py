"""Stages the module's sources, side by side with the emulator's, for kbuild's M=."""

from pathlib import Path

from tlbtrap.build.files import PROJECT, Files, snapshot, write_files, write_if_changed
from tlbtrap.build.kbuild import repair
from tlbtrap.errors import TlbtrapError

KBUILD = "kmod/Kbuild"
SOURCES = (KBUILD, "kmod/**/*.[chS]", "kmod/*.lds", "emulator/**/*.[ch]")


def read_module_sources() -> dict[str, bytes]:
    return snapshot(PROJECT, *SOURCES)


def stage_module(sources: Files, stage: Path) -> None:
    if KBUILD not in sources:
        raise TlbtrapError(f"cannot build the module: {PROJECT / KBUILD} is missing")
    # Repair first, or the newly staged sources would be taken for a killed make's work.
    repair(stage)
    for stale in snapshot(stage, *SOURCES).keys() - sources.keys():
        (stage / stale).unlink()
    write_files(stage, sources)
    write_if_changed(stage / "Kbuild", sources[KBUILD])
