"""Builds a user's own models: into the host's programs, and as modules for the kernel."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host
from tlbtrap.build import cache
from tlbtrap.build.files import digest, write_files
from tlbtrap.build.kernel import Kernel, module_workshop
from tlbtrap.build.process import Log, make_command
from tlbtrap.build.tools import EMULATOR_INCLUDES, build_tools
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

MAX_FILES = 16  # must equal the emulator's EMU_MAX_PLUGINS
MAX_BYTES = 1 << 20
HOSTS = ("tlbtrap-spec", "tlbtrap-replay")
FLAGS = ("-DEMU_PLUGIN", "-Werror=implicit-function-declaration")


class ModelFile(NamedTuple):
    path: Path
    source: bytes

    @property
    def module(self) -> str:
        return f"tlbtrap_model_{digest(self.source)[:12]}"

    def describe(self) -> dict[str, str]:
        return {"path": str(self.path), "hash": digest(self.source)}


ModelFiles = Sequence[ModelFile]


def read_model_files(paths: Sequence[Path]) -> tuple[ModelFile, ...]:
    """Read the files once, so that an edit cannot make the kernel's copy differ from the host's."""
    if len(paths) > MAX_FILES:
        raise TlbtrapError(f"too many model files (the limit is {MAX_FILES})", status=2)
    return tuple({file.source: file for file in map(_read, paths)}.values())


def _read(path: Path) -> ModelFile:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TlbtrapError(f"cannot read {printable(path)}: {error.strerror}", status=2) from None
    if len(source) > MAX_BYTES:
        raise TlbtrapError(f"{printable(path)} is over the limit of 1 MiB for a model", status=2)
    if b"EMU_MODEL" not in source:
        raise TlbtrapError(
            f"{printable(path)} defines no model: it must be C in UTF-8, "
            "and end with EMU_MODEL(its_ops);",
            status=2,
        )
    return ModelFile(path.absolute(), source.removeprefix(b"\xef\xbb\xbf"))


def _sources(files: ModelFiles) -> dict[str, bytes]:
    return {f"{file.module}.c": _line_marker(file.path) + file.source for file in files}


def _line_marker(path: Path) -> bytes:
    """Returns a #line directive, so that the compiler's messages name the user's file."""
    return f"#line 1 {json.dumps(printable(path), ensure_ascii=False)}\n".encode()


def _flags(tools: Path) -> list[str]:
    return [*(f"-I{tools}/include/{folder}" for folder in EMULATOR_INCLUDES), *FLAGS]


def _names(files: Iterable[ModelFile]) -> str:
    return ", ".join(printable(file.path) for file in files)


def build_model_tools(files: ModelFiles) -> Path:
    """Returns the tools' folder or, given any files, a copy whose programs hold those models."""
    tools = build_tools()
    if not files:
        return tools
    result = cache.result_dir("model-tools", digest(tools.name, *(f.source for f in files)))
    with cache.lock("model-tools"):
        if cache.claim(result):
            return result
        host.require(host.Job.TOOLS)
        with ui.progress("Building the models"), cache.scratch("model-tools") as stage:
            sources, log = _sources(files), Log("model-tools")
            write_files(stage, sources)
            flags = ["-std=gnu11", "-O2", "-g", "-Wall", *_flags(tools)]
            log.run(["cc", *flags, "-c", *sources], f"{_names(files)} did not compile", cwd=stage)

            draft = stage / "out"
            others = shutil.ignore_patterns(*HOSTS)
            shutil.copytree(tools, draft, ignore=others, copy_function=os.link)
            for program in HOSTS:
                objects = [tools / f"lib/{program}.o", *sorted(stage.glob("*.o"))]
                link: list[str | Path] = ["cc", "-static", "-o", draft / "bin" / program]
                link += [*objects, tools / "lib/libtlbtrap.a"]
                log.run(link, f"{_names(files)} did not link")
            cache.publish(draft, result)
    return result


def build_model_modules(files: ModelFiles, kernel: Kernel) -> Path:
    """Return a folder with a module for each file, for a kernel of the test VM."""
    result = cache.result_dir("model-modules", digest(kernel.dir.name, *(f.source for f in files)))
    with cache.lock("model-modules"):
        if cache.claim(result):
            return result
        with module_workshop(kernel) as (kbuild, symbols), cache.scratch("model-modules") as stage:
            _stage_modules(files, stage)
            label = f"Building a module of {_names(files)}"
            kbuild.make(label, "modules", f"KBUILD_EXTRA_SYMBOLS={symbols}", module=stage)
            _publish_modules(stage, result)
    return result


def build_model_modules_for(files: ModelFiles, headers: Path) -> Path:
    """Return a folder with a module for each file, for the kernel that has these headers.

    The headers lack tlbtrap.ko's symbols, so a missing symbol shows only when a module is loaded.
    """
    identity = (headers / "Module.symvers").read_bytes(), (headers / ".config").read_bytes()
    key = digest(*identity, build_tools().name, *(file.source for file in files))
    result = cache.result_dir("model-modules", key)
    with cache.lock("model-modules"):
        if cache.claim(result):
            return result
        with ui.progress("Building the models' modules"), cache.scratch("model-modules") as stage:
            _stage_modules(files, stage)
            command = make_command(headers, f"M={stage}", "KBUILD_MODPOST_WARN=1", "modules")
            Log("model-modules").run(command, f"building a module of {_names(files)} failed")
            _publish_modules(stage, result)
    return result


def _stage_modules(files: ModelFiles, stage: Path) -> None:
    objects = " ".join(f"{file.module}.o" for file in files)
    flags = " ".join(_flags(build_tools()))
    rules = f"obj-m := {objects}\nccflags-y := {flags}\n"
    write_files(stage, {**_sources(files), "Kbuild": rules.encode()})


def _publish_modules(stage: Path, result: Path) -> None:
    draft = stage / "out"
    draft.mkdir()
    for module in stage.glob("*.ko"):
        module.rename(draft / module.name)
    cache.publish(draft, result)
