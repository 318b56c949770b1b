"""A small checkout, with the real build code and a fake Linux."""

import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[3]

LINUX = {
    ".gitignore": "*.o\n/*\n",
    "mm/fault.c": "one\ntwo\nthree\nfour\nfive\nsix\n",
    "mm/slab.c": "slab\n",
    "mm/vma.c": "vma\n",
}

PATCH = """\
From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001
From: A Developer <developer@example.org>
Date: Thu, 1 Jan 2026 00:00:00 +0000
Subject: [PATCH] mm: add a hook

Because.

diff --git a/mm/fault.c b/mm/fault.c
--- a/mm/fault.c
+++ b/mm/fault.c
@@ -1,6 +1,7 @@
 one
 two
 three
+hook
 four
 five
 six
"""

SOURCES = {
    "Kconfig": "config TLBTRAP\n",
    "mm-patches/series": "0001-mm-add-a-hook.patch\n",
    "mm-patches/0001-mm-add-a-hook.patch": PATCH,
    "mm-patches/files/mm/tlbtrap/arm.c": "arm\n",
    "mm-patches/files/include/uapi/linux/tlbtrap.h": "#define ANSWER 42\n",
    "mm-patches/config/default.config": "# Comment\nCONFIG_SMP=y\nCONFIG_FAST=y\n",
    "mm-patches/config/debug.config": "CONFIG_FAST=n\nCONFIG_CHECKS=y\n",
    "kmod/Kbuild": "kbuild\n",
    "kmod/main.c": "main\n",
    "emulator/tlb/tlb.c": "int tlb;\n",
    "userspace-tools/lib/tlbtrap.h": "#include <linux/tlbtrap.h>\nint answer(void);\n",
    "userspace-tools/lib/answer.c": '#include "tlbtrap.h"\nint answer(void) { return ANSWER; }\n',
    "userspace-tools/tools/tlbtrap-replay/main.c": "int main(void) { return 0; }\n",
    "userspace-tools/tools/ask/main.c": (
        '#include "tlbtrap.h"\nint main(void) { return answer(); }\n'
    ),
}

# `tlbtrap build` without the tools, which would only slow the tests of the kernel's build.
BUILD_KERNEL = """
import sys
from tlbtrap import build, cli
def kernel(variant):
    if variant == "stock":
        return build.build_stock_kernel()
    return build.build_kernel(variant == "debug")
sys.exit(cli.exit_status(lambda: print(kernel(sys.argv[1]).dir)))
"""


def write_all(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


class Checkout:
    def __init__(self, home):
        self.home = home
        self.root = home / "a checkout"
        self.cache = home / "cache"
        self.control = home / "control"
        self.linux = home / "linux"
        self.children = []
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TLBTRAP_CACHE": str(self.cache),
            "TLBTRAP_LINUX": str(home / "linux.tar"),
        }
        self.control.mkdir()
        for folder in ("userspace-tools/tlbtrap", "scripts"):
            shutil.copytree(PROJECT / folder, self.root / folder)
        shutil.copy(PROJECT / "userspace-tools/Makefile", self.root / "userspace-tools")
        self.write(SOURCES)
        makefile = Path(__file__).with_name("fake_linux.mk").read_text()
        self.write_linux(LINUX | {"Makefile": makefile.replace("@CONTROL@", str(self.control))})

    def write(self, files):
        write_all(self.root, files)

    def write_linux(self, files):
        write_all(self.linux, files)
        with tarfile.open(self.home / "linux.tar", "w") as archive:
            archive.add(self.linux, "linux-6.12.7")

    def start(self, *arguments):
        child = subprocess.Popen(
            [sys.executable, *arguments],
            env=self.env | {"PYTHONPATH": str(self.root / "userspace-tools")},
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.children.append(child)
        return child

    def finish(self, child):
        stdout, stderr = child.communicate(timeout=120)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def python(self, *arguments):
        return self.finish(self.start(*arguments))

    def tlbtrap(self, *arguments):
        return self.python("-m", "tlbtrap", *arguments)

    def start_build(self, variant="default"):
        return self.start("-c", BUILD_KERNEL, variant)

    def output_path(self, done):
        assert done.returncode == 0, done.stderr
        return Path(done.stdout.strip())

    def complaint(self, done):
        assert done.returncode == 1, done.stderr
        last_line = done.stderr.splitlines()[-1]
        assert last_line.startswith("tlbtrap: ")
        return last_line

    def build(self, variant="default"):
        return self.output_path(self.finish(self.start_build(variant)))

    def failed_build(self):
        return self.complaint(self.finish(self.start_build()))

    def published(self):
        return list(self.cache.glob("results/kernel-*/*"))

    def journal(self):
        """What the fake Linux has done since the last call."""
        path = self.control / "journal"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    def compiled(self):
        return [line.split()[1] for line in self.journal() if line.startswith("compile")]

    def start_held_build(self, target):
        """Start a build, and return it and its make's PID once `target` is half-written."""
        held = self.control / "held"
        held.unlink(missing_ok=True)
        (self.control / f"hold-{target}").touch()
        child = self.start_build()
        deadline = time.monotonic() + 120
        while not (held.exists() and (pid := held.read_text())):
            assert child.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        return child, int(pid)

    def release(self):
        for hold in self.control.glob("hold-*"):
            hold.unlink()


@pytest.fixture
def checkout(tmp_path_factory):
    made = Checkout(tmp_path_factory.mktemp("build"))
    yield made
    made.release()
    for child in made.children:
        child.terminate()
        child.wait()
