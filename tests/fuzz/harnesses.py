"""The harnesses that run on the host, and how to compile them."""

import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tlbtrap.build.files import PROJECT
from tlbtrap.build.tools import SOURCE_FLAGS

from . import seeds

HERE = Path(__file__).resolve().parent
EMULATOR = tuple(
    f"emulator/{part}/*.c" for part in (".", "lib", "models", "profile", "sampling", "tlb")
)
DECODER = "emulator/trace/decode.c"
REPLAY = (
    *EMULATOR,
    DECODER,
    "userspace-tools/tools/tlbtrap-replay/*.c",
    "userspace-tools/lib/error.c",
)
RECORDED = (*EMULATOR, DECODER, "userspace-tools/tools/tlbtrap-replay/[!l]*.c")
LACKEY = ("userspace-tools/tools/tlbtrap-replay/lackey*.c",)
FLAGS = ("-std=gnu2x", "-g", "-Wall", *SOURCE_FLAGS)
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


class Harness(NamedTuple):
    name: str
    seeds: Callable[[], Iterable[bytes]]
    words: Callable[[], list[str]]
    max_bytes: int
    # Patterns of the files that it is linked with, and of those whose coverage is reported.
    linked: tuple[str, ...]
    aimed_at: tuple[str, ...]

    @property
    def source(self) -> Path:
        return HERE / f"{self.name}.c"


HARNESSES = {
    harness.name: harness
    for harness in (
        Harness("specs", seeds.specs, seeds.spec_words, 17000, EMULATOR, EMULATOR),
        Harness("traces", seeds.traces, seeds.trace_words, 12000, REPLAY, RECORDED),
        Harness("lackey", seeds.lackey, seeds.lackey_words, 5000, REPLAY, LACKEY),
    )
}


def sources(patterns: Iterable[str]) -> list[Path]:
    found = {path for pattern in patterns for path in PROJECT.glob(pattern)}
    # A harness takes the place of main.c.
    return sorted(path for path in found if path.name != "main.c")


def object_of(source: Path) -> str:
    return f"{source.parent.name}-{source.stem}.o"


def build(
    folder: Path, compiler: Sequence[str], harnesses: Sequence[Harness], main: Sequence[str | Path]
) -> None:
    """Make a program of each harness's name. `main` is the source or the flag that gives main().

    An object that is already in the folder is not compiled again.
    """

    def run(*arguments: str | Path) -> None:
        subprocess.run([*compiler, *FLAGS, *arguments], cwd=folder, check=True)

    needed = {source for one in harnesses for source in (one.source, *sources(one.linked))}
    missing = [source for source in needed if not (folder / object_of(source)).exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: run("-c", "-o", object_of(source), source), missing))
    for one in harnesses:
        run("-o", one.name, *map(object_of, (one.source, *sources(one.linked))), *main)
