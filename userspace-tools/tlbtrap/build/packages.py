"""Builds Debian packages of the kernel, its headers and the module, for a real machine."""

import gzip
import re
import shutil
import zlib
from pathlib import Path

import tlbtrap
from tlbtrap import host
from tlbtrap.build import cache, config
from tlbtrap.build.files import digest, write_files
from tlbtrap.build.kbuild import Kbuild
from tlbtrap.build.module import read_module_sources, stage_module
from tlbtrap.build.process import Log, make_command
from tlbtrap.build.series import read_series
from tlbtrap.build.source import find_source, linux_version
from tlbtrap.build.tree import object_dir, patched_tree
from tlbtrap.errors import TlbtrapError
from tlbtrap.storage import new_file
from tlbtrap.terminal.text import printable

VARIANT = "package"
MAX_CONFIG_BYTES = 4 << 20
# These options name key files that only the distribution's own build has. Without the options,
# Linux makes a signing key of its own.
_KEY_FILES = re.compile(r"CONFIG_(MODULE_SIG_KEY|SYSTEM_(TRUSTED|REVOCATION)_KEYS)")

_CONTROL = """\
Package: tlbtrap-module-{release}
Version: {version}
Architecture: amd64
Maintainer: tlbtrap <tlbtrap@localhost>
Section: kernel
Priority: optional
Depends: linux-image-{release} (= {version}), kmod
Description: tlbtrap's module for Linux {release}
 It traps a program's TLB misses, and feeds them to models of MMU hardware.
"""
_DEPMOD = """\
#!/bin/sh
set -e
[ ! -e /lib/modules/{release}/modules.order ] || depmod {release}
"""


def build_packages(machine_config: Path, output: Path) -> list[Path]:
    base, settings = read_machine_config(machine_config), config.read_settings(VARIANT)
    series, sources, source = read_series(), read_module_sources(), find_source()
    key = digest(source.sha256, series.sha256(), config.render(base | settings), sources)
    version = f"{tlbtrap.__version__}+{key[:8]}-1"
    new_file.check(output / f"linux-image_{version}")
    host.require(host.Job.KERNEL)
    host.require(host.Job.DEB)

    with cache.lock(VARIANT), patched_tree(source, series) as tree, cache.scratch(VARIANT) as work:
        release = f"{linux_version(tree)}-tlbtrap"
        kinds = "linux-image", "linux-headers", "tlbtrap-module"
        names = [f"{kind}-{release}_{version}_amd64.deb" for kind in kinds]
        for name in names:
            new_file.check(output / name, "choose another folder")

        # Linux leaves its packages beside its output folder, so that folder is one level deeper.
        kbuild = Kbuild(tree, object_dir(tree, f"{VARIANT}/linux"), Log(f"kernel-{VARIANT}"))
        kbuild.configure(settings, base)
        kbuild.make("Preparing the kernel's headers", "prepare")
        kbuild.make("Building the kernel", "bzImage", "modules")
        # Set-up unpacks debhelper, kmod and rsync without installing them, so dpkg would report
        # them as missing build dependencies.
        options = "KDEB_COMPRESS=gzip", "DPKG_FLAGS=--no-check-builddeps"
        kbuild.make("Packing it", "bindeb-pkg", f"KDEB_PKGVERSION={version}", *options)
        for made in kbuild.objects.parent.glob("linux-*"):
            shutil.move(made, work)

        module = _module(work / names[1], release, sources, work, kbuild.log)
        _pack(module, release, version, work / names[2], kbuild.log)
        for name in names:
            new_file.write(output / name, (work / name).read_bytes())
    return [output / name for name in names]


def read_machine_config(path: Path) -> config.Settings:
    name = printable(path)
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise TlbtrapError(f"{name} is over {MAX_CONFIG_BYTES >> 20} MiB", status=2)
        base = config.parse(content.decode("utf-8-sig"), name)
    except FileNotFoundError:
        raise TlbtrapError(
            f"{name} does not exist; name the machine's kernel configuration with --config", 2
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError):
        raise TlbtrapError(f"{name} is neither text nor a whole .gz file of it", 2) from None
    if "CONFIG_X86_64" not in base or base["CONFIG_X86_64"].value != "y":
        raise TlbtrapError(f"{name} is not the configuration of an x86-64 kernel", status=2)
    return {option: setting for option, setting in base.items() if not _KEY_FILES.fullmatch(option)}


def _module(headers: Path, release: str, sources: dict[str, bytes], work: Path, log: Log) -> Path:
    """Build the module from the headers' package alone, as it would be built on the machine."""
    log.run(["dpkg-deb", "--extract", headers, work / "headers"], "cannot unpack the headers")
    stage = work / "module"
    stage.mkdir()
    stage_module(sources, stage)
    folder = work / f"headers/usr/src/linux-headers-{release}"
    log.run(make_command(folder, f"M={stage}", "modules"), "building the module failed")
    return stage / "tlbtrap.ko"


def _pack(module: Path, release: str, version: str, package: Path, log: Log) -> None:
    root = package.with_name("root")
    scripts = dict.fromkeys(("DEBIAN/postinst", "DEBIAN/postrm"), _DEPMOD)
    texts = {"DEBIAN/control": _CONTROL, **scripts}
    files = {
        name: one.format(release=release, version=version).encode() for name, one in texts.items()
    }
    write_files(root, files | {f"lib/modules/{release}/updates/{module.name}": module.read_bytes()})
    # Set the modes explicitly, so that the package does not depend on the umask.
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() or str(path.relative_to(root)) in scripts else 0o644)
    log.run(["dpkg-deb", "--root-owner-group", "--build", root, package], "cannot pack the module")
