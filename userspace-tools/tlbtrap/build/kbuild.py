"""Runs the kernel's own build system on an output folder, and repairs it after a kill."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tlbtrap.build import config
from tlbtrap.build.files import write_if_changed
from tlbtrap.build.process import CommandFailed, Log, make_command
from tlbtrap.terminal import ui

FIXED_VARIABLES = (
    "ARCH=x86",
    "KBUILD_BUILD_USER=tlbtrap",
    "KBUILD_BUILD_HOST=tlbtrap",
    "KBUILD_BUILD_VERSION=1",
)

# This marker file exists in an output folder from the start of a make until the make
# ends without being killed.
UNFINISHED = ".tlbtrap-unfinished"
LONGEST_TICK_S = 0.01

# Files that kbuild writes on the way to another target. It remakes them with that target, but not
# because they are absent, so repair() must not delete them.
BY_PRODUCTS = r"\..*|.*\.mod\.c|System\.map"


class Kbuild:
    """Runs make in one output folder. The caller holds the locks of that folder and the tree."""

    def __init__(self, tree: Path, objects: Path, log: Log) -> None:
        self.tree = tree
        self.objects = objects
        self.log = log

    def configure(self, settings: config.Settings, base: config.Settings | None = None) -> None:
        """Apply `settings` on top of allnoconfig, or on top of `base` if that is given.

        Every line of `settings` must take effect. The lines of `base` need not.
        """
        request = self.objects / ".tlbtrap-request.config"
        outcome = self.objects / ".tlbtrap-outcome.config"
        request.write_text(config.render((base or {}) | settings))
        self.make(
            "Configuring Linux",
            f"KCONFIG_ALLCONFIG={request}",
            f"KCONFIG_CONFIG={outcome}",
            "alldefconfig" if base else "allnoconfig",
        )
        config.verify(settings, outcome.read_text())
        write_if_changed(self.objects / ".config", outcome.read_bytes())

    def make(self, label: str, *arguments: str, module: Path | None = None) -> None:
        """Run make on the kernel, or on the external module in the folder `module`."""
        command = make_command(self.tree, f"O={self.objects}", *FIXED_VARIABLES, *arguments)
        if module:
            command.append(f"M={module}")
        compiled_before = self._compiled()
        with ui.progress(label) as progress, _guarded(module or self.objects):

            def tick() -> None:
                if count := self._compiled() - compiled_before:
                    progress.update(f"{count} objects compiled")

            self.log.run(command, f"{label[0].lower()}{label[1:]} failed", tick=tick)

    def _compiled(self) -> int:
        return len(re.findall(r"^  (?:HOSTCC|CC|AS) ", self.log.text(), re.MULTILINE))


@contextmanager
def _guarded(folder: Path) -> Iterator[None]:
    marker = folder / UNFINISHED
    repair(folder)
    marker.touch()
    # repair() knows make's files by their being newer than the marker. File times advance only with
    # the kernel's tick, so let a tick pass.
    time.sleep(2 * LONGEST_TICK_S)
    try:
        yield
    except CommandFailed as failure:
        if not failure.killed:
            marker.unlink()
        raise
    marker.unlink()


def repair(folder: Path) -> None:
    """Delete what a killed make may have left half-written, and keep the rest of its work.

    kbuild makes NAME and its dependency list .NAME.d, then writes .NAME.cmd, then removes .NAME.d.
    A target that is not known to have passed all of those steps is deleted, together with its .cmd
    file.
    """
    marker = folder / UNFINISHED
    if not marker.exists():
        return
    since = marker.stat().st_mtime_ns
    recent = [
        path
        for path in folder.rglob("*")
        if path.is_file() and not path.is_symlink() and path.stat().st_mtime_ns > since
    ]
    for path in recent:
        if listing := re.fullmatch(r"\.(.+)\.d", path.name):
            _delete_target(path.with_name(listing[1]))
        elif not re.fullmatch(BY_PRODUCTS, path.name) and path.exists():
            record = _record(path)
            if not record.exists() or record.stat().st_mtime_ns < path.stat().st_mtime_ns:
                _delete_target(path)
    marker.unlink()


def _record(target: Path) -> Path:
    return target.with_name(f".{target.name}.cmd")


def _delete_target(target: Path) -> None:
    _record(target).unlink(missing_ok=True)
    target.unlink(missing_ok=True)
