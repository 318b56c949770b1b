"""Builds a kernel and its modules, and publishes them together."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache, config
from tlbtrap.build.files import Files, digest, read_if_present, write_if_changed
from tlbtrap.build.kbuild import FIXED_VARIABLES, Kbuild
from tlbtrap.build.module import read_module_sources, stage_module
from tlbtrap.build.process import Log
from tlbtrap.build.series import Series, read_series
from tlbtrap.build.source import Source, find_source, linux_version
from tlbtrap.build.tree import object_dir, patched_tree, stock_tree

# This file holds the key of the kernel in an output folder. It is absent during a build.
BUILT = ".tlbtrap-built"
SYMBOLS = "Module.symvers"


@dataclass(frozen=True)
class Kernel:
    dir: Path
    image: Path
    module: Path | None  # the stock kernel has none
    provenance: dict[str, str]


def build_kernel(debug: bool = False) -> Kernel:
    """Return the default or the debug kernel, built if need be."""
    variant = "debug" if debug else "default"
    series = read_series()
    settings = config.read_settings(variant)
    module_sources = read_module_sources()
    source = find_source()
    kernel_key = _kernel_key(source, series, settings)
    result = cache.result_dir(f"kernel-{variant}", digest(kernel_key, module_sources))

    def make(draft: Path) -> None:
        host.require(host.Job.KERNEL)
        with patched_tree(source, series) as tree:
            kbuild = Kbuild(tree, object_dir(tree, variant), Log(f"kernel-{variant}"))
            _build_image(kbuild, variant, settings, kernel_key)
            stage = _build_module(kbuild, variant, module_sources)
            _collect_modules(draft, kbuild.objects, stage)
            shutil.copyfile(stage / SYMBOLS, draft / SYMBOLS)
            hashes = {"patch_hash": series.sha256(), "module_hash": digest(module_sources)}
            _collect_image(draft, kbuild, variant, source_hash=source.sha256, **hashes)

    return load_kernel(cache.obtain(result, variant, make))


def _kernel_key(source: Source, series: Series, settings: config.Settings) -> str:
    """Returns the kernel's cache key. It omits the compiler, so a cached kernel needs none."""
    return digest(source.sha256, series.sha256(), config.render(settings), *FIXED_VARIABLES)


def _stock_key(source: Source, settings: config.Settings) -> str:
    return digest(source.sha256, config.render(settings), *FIXED_VARIABLES)


@contextmanager
def module_workshop(kernel: Kernel) -> Iterator[tuple[Kbuild, Path]]:
    """Yield what a further module is built with: the kernel's Kbuild, and tlbtrap.ko's symbols."""
    variant = kernel.provenance["variant"]
    source = find_source()
    if variant == "stock":
        settings, sources = config.stock_settings(), stock_tree(source)
        key = _stock_key(source, settings)
    else:
        series, settings = read_series(), config.read_settings(variant)
        key, sources = _kernel_key(source, series, settings), patched_tree(source, series)
    host.require(host.Job.KERNEL)
    with cache.lock(variant), sources as tree:
        kbuild = Kbuild(tree, object_dir(tree, variant), Log(f"kernel-{variant}"))
        # This rebuilds only if another checkout has used the folder since the kernel was built.
        _build_image(kbuild, variant, settings, key)
        yield kbuild, kernel.dir / SYMBOLS


def build_stock_kernel() -> Kernel:
    """Return unpatched Linux, configured as the default kernel is, for benchmarks to compare."""
    variant = "stock"
    settings = config.stock_settings()
    source = find_source()
    key = _stock_key(source, settings)
    result = cache.result_dir(f"kernel-{variant}", key)

    def make(draft: Path) -> None:
        host.require(host.Job.KERNEL)
        with stock_tree(source) as tree:
            kbuild = Kbuild(tree, object_dir(tree, variant), Log(f"kernel-{variant}"))
            _build_image(kbuild, variant, settings, key)
            _collect_image(draft, kbuild, variant, source_hash=source.sha256)

    return load_kernel(cache.obtain(result, variant, make))


def load_kernel(folder: Path) -> Kernel:
    provenance = json.loads((folder / "provenance.json").read_text())
    module = folder / "tlbtrap.ko" if "module_hash" in provenance else None
    return Kernel(folder, folder / "bzImage", module, provenance)


def _build_image(kbuild: Kbuild, variant: str, settings: config.Settings, key: str) -> None:
    stamp = kbuild.objects / BUILT
    if read_if_present(stamp) == key.encode():
        return
    stamp.unlink(missing_ok=True)
    kbuild.configure(settings)
    # "prepare" gets a make of its own. Every object depends on its headers and tools, many of which
    # have no .cmd file, so repair() would delete them if they were among the work of a long make
    # that was killed.
    kbuild.make("Preparing the kernel's headers", "prepare")
    kbuild.make(f"Building the {variant} kernel", "bzImage", "modules")
    write_if_changed(stamp, key.encode())


def _build_module(kbuild: Kbuild, variant: str, sources: Files) -> Path:
    stage = object_dir(kbuild.tree, f"{variant}-module")
    stage_module(sources, stage)
    kbuild.make("Building the module", "modules", module=stage)
    return stage


def _collect_image(draft: Path, kbuild: Kbuild, variant: str, **hashes: str) -> None:
    shutil.copyfile(kbuild.objects / "arch/x86/boot/bzImage", draft / "bzImage")
    shutil.copyfile(kbuild.objects / ".config", draft / "config")
    dot_config = (draft / "config").read_text()
    compiler = config.parse(dot_config, ".config")["CONFIG_CC_VERSION_TEXT"].value
    provenance = {
        "linux": linux_version(kbuild.tree),
        "variant": variant,
        "compiler": compiler.strip('"'),
        "config_hash": digest(dot_config),
        **hashes,
    }
    (draft / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")


def _collect_modules(draft: Path, *folders: Path) -> None:
    # Read modules.order, because a search would also find the modules of earlier builds.
    for folder in folders:
        for line in (folder / "modules.order").read_text().split():
            module = (folder / line).with_suffix(".ko")
            shutil.copyfile(module, draft / module.name)
