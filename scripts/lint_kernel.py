"""Runs sparse and the compiler's W=1 warnings on the project's own kernel code.

This check has its own object folders: W=1 changes every command line, so sharing the build's
folders would cause a full rebuild.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tlbtrap import host
from tlbtrap.build import cache, config
from tlbtrap.build.files import write_files
from tlbtrap.build.kbuild import Kbuild
from tlbtrap.build.module import read_module_sources, stage_module
from tlbtrap.build.process import Log
from tlbtrap.build.series import read_series
from tlbtrap.build.source import find_source
from tlbtrap.build.tree import object_dir, patched_tree
from tlbtrap.errors import TlbtrapError

# page_alloc.c includes mm/tlbtrap/page_alloc_at.c, and contiguitas/allocation.c and gigantic.c.
TARGETS = ("mm/tlbtrap/", "mm/page_alloc.o")
# The files in this folder are part of kvm.o, and have no Makefile of their own.
KVM_OVERLAY = "arch/x86/kvm/tlbtrap/"

# sparse's lock counting (-Wcontext) is off, because sparse sees no unlock in guard() and no lock in
# pte_offset_map_lock(). lockdep checks the locking on the debug kernel instead.
CHECKS = ("W=1", "C=1", "CF=-fmax-warnings=unlimited -Wno-context", "--keep-going")

# A module with one fault that only sparse finds, and one that only W=1 finds. It proves on each run
# that both checkers work: kbuild may skip a checker, and sparse falls silent after a header that it
# cannot parse.
CANARY = {
    "Kbuild": b"obj-m := canary.o\n",
    "canary.c": b"""#include <linux/mm.h>
int canary(int __user *pointer);
int canary(int __user *pointer)
{
	int unused;

	unused = 1;
	return *pointer;
}
""",
}
CANARY_FINDINGS = {"sparse": "noderef", "W=1": "unused-but-set-variable"}


def sparse_and_warnings() -> list[str]:
    host.require(host.Job.KERNEL)
    host.require(host.Job.LINT)
    series = read_series()
    with (
        cache.lock("lint"),
        patched_tree(find_source(), series) as tree,
        cache.scratch("lint") as scratch,
    ):
        kbuild = Kbuild(tree, object_dir(tree, "lint"), Log("lint"))
        kbuild.configure(config.read_settings("default"))
        kbuild.make("Preparing the kernel's headers", "W=1", "modules_prepare")
        _check_canary(kbuild, scratch / "canary")

        # Delete our objects, because kbuild checks a file only when it compiles the file.
        for pattern in ("mm/tlbtrap/**/*.o", "mm/page_alloc.o", f"{KVM_OVERLAY}*.o"):
            for stale in kbuild.objects.glob(pattern):
                stale.unlink()
        in_kvm = [name for name in series.overlay if re.fullmatch(rf"{KVM_OVERLAY}\w+\.c", name)]
        objects = [f"{name[:-2]}.o" for name in in_kvm]
        kbuild.make("Checking our files in the kernel", *CHECKS, *TARGETS, *objects)

        stage = scratch / "module"
        module_sources = read_module_sources()
        stage_module(module_sources, stage)
        # No vmlinux is built here, so modpost must only warn of the kernel's unknown symbols.
        kbuild.make("Checking the module", *CHECKS, "KBUILD_MODPOST_WARN=1", module=stage)

        log = kbuild.log.text().replace(f"{tree}/", "").replace(f"{stage}/", "")
        return findings_in(log, [*series.overlay, *module_sources])


def _check_canary(kbuild: Kbuild, folder: Path) -> None:
    write_files(folder, CANARY)
    kbuild.make("Checking the checkers", *CHECKS, "canary.o", module=folder)
    found = "\n".join(findings_in(kbuild.log.text().replace(f"{folder}/", ""), CANARY))
    for checker, finding in CANARY_FINDINGS.items():
        if finding not in found:
            raise TlbtrapError(f"{checker} missed a planted fault; see {kbuild.log.path}")


def findings_in(log: str, files: Iterable[str]) -> list[str]:
    """Returns the warnings about the given files or their objects, and every error.

    An error counts wherever it is, because sparse reports no more warnings after an error.
    """
    ours = {Path(name).with_suffix("") for name in files}
    findings = []
    for match in re.finditer(r"^(\S+?):(?:\d+:)* (warning|error): .*", log, re.MULTILINE):
        if match[2] == "error" or Path(os.path.normpath(match[1])).with_suffix("") in ours:
            findings.append(match[0])
    return list(dict.fromkeys(findings))
