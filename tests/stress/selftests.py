"""The kernel's own mm selftests: builds them into the cache, and reads their results."""

import re
import shutil

from tlbtrap.build import cache, linux_source
from tlbtrap.build.files import digest
from tlbtrap.build.process import Log, make_command
from tlbtrap.build.source import find_source
from tlbtrap.terminal import ui

SELFTESTS = "tools/testing/selftests"
# Their Makefile writes beside itself, so it gets a copy of all that it reads.
FOLDERS = (f"{SELFTESTS}/mm", f"{SELFTESTS}/x86", "tools/include")
FILES = (
    f"{SELFTESTS}/lib.mk",
    f"{SELFTESTS}/kselftest*.h",
    "mm/gup_test.h",
    "include/vdso/time64.h",
)
# Static, because the guest takes long to load libraries from the host.
FLAGS = "EXTRA_CFLAGS=-static"


def build(names):
    """Return a folder with these programs, built if need be."""
    result = cache.result_dir("selftests", digest(find_source().sha256, FLAGS, *names))
    with cache.lock("selftests"):
        if cache.claim(result):
            return result
        tree = linux_source()
        with ui.progress("Building the mm selftests"), cache.scratch("selftests") as stage:
            _copy_sources(tree, stage)
            log = Log("selftests")
            headers = make_command(tree, "ARCH=x86", f"O={stage / 'objects'}", "headers")
            log.run(headers, "the kernel's headers did not build")
            draft = stage / "bin"
            draft.mkdir()
            programs = make_command(
                stage / SELFTESTS / "mm",
                f"OUTPUT={draft}",
                f"KHDR_INCLUDES=-isystem {stage / 'objects/usr/include'}",
                FLAGS,
                *(str(draft / name) for name in names),
            )
            log.run(programs, "the mm selftests did not build")
            cache.publish(draft, result)
    return result


def _copy_sources(tree, stage):
    for folder in FOLDERS:
        shutil.copytree(tree / folder, stage / folder)
    for path in (path for pattern in FILES for path in tree.glob(pattern)):
        copy = stage / path.relative_to(tree)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def passes(outcome):
    """The numbers of the cases that passed, and "exit" if the program as a whole did.

    A skipped case is no pass, and neither is a program that skipped all of its cases.
    """
    status, output, _ = outcome
    cases = re.findall(r"^(ok|not ok) (\d+)(.*)", output, re.MULTILINE)
    passed = {
        number
        for verdict, number, rest in cases
        if verdict == "ok" and not re.search(r"# *(SKIP|XFAIL)", rest)
    }
    if status == 0 and (passed or not (cases or "SKIP" in output)):
        passed.add("exit")
    return passed


def is_flawless(outcome):
    return outcome.status == 0 and not re.search(
        r"(?im)^not ok|xfail(?!:0)|skip(?!:0)", outcome.output
    )
