"""The C library and the static programs."""

import os
import subprocess
from pathlib import Path

import pytest

from tlbtrap.build import tools as builder


def build_tools(checkout):
    done = checkout.tlbtrap("build", "--tools")
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.split()[-1])


def test_programs_are_static_and_follow_the_kernels_headers(checkout):
    tools = build_tools(checkout)
    assert {str(path.relative_to(tools)) for path in tools.rglob("*") if path.is_file()} == {
        "bin/ask",
        "bin/tlbtrap-replay",
        "lib/libtlbtrap.a",
        "lib/tlbtrap-replay.o",
        "include/tlbtrap.h",
        "include/linux/tlbtrap.h",
    }
    assert b"INTERP" not in subprocess.check_output(["readelf", "-l", tools / "bin/ask"])
    assert subprocess.run([tools / "bin/ask"]).returncode == 42

    checkout.write({"mm-patches/files/include/uapi/linux/tlbtrap.h": "#define ANSWER 43\n"})
    assert subprocess.run([build_tools(checkout) / "bin/ask"]).returncode == 43


def test_the_callers_make_variables_do_not_reach_the_build(checkout):
    checkout.env |= {"CFLAGS": "-Danswer=!", "MAKEFLAGS": "--dry-run"}
    assert subprocess.run([build_tools(checkout) / "bin/ask"]).returncode == 42


def test_a_failed_library_publishes_nothing(checkout):
    checkout.write({"userspace-tools/lib/answer.c": "#error planted\n"})
    assert "the tools did not build" in checkout.complaint(checkout.tlbtrap("build"))
    assert not list(checkout.cache.glob("results/tools/*"))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("#error it's planted\n", "#error it's planted"),
        ("int absent(void);\nint main(void) { return absent(); }\n", "reference to `absent'"),
    ],
    ids=["compiler", "linker"],
)
def test_a_program_that_does_not_build_disables_only_itself(checkout, source, reason):
    checkout.write({"userspace-tools/tools/broken/main.c": source})
    built = checkout.tlbtrap("build", "--tools")
    assert built.returncode == 0 and "warning: broken is disabled: " in built.stderr
    folder = Path(built.stdout.split()[-1]) / "bin"
    assert subprocess.run([folder / "ask"]).returncode == 42
    refused = subprocess.run([folder / "broken"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (127, "")
    assert refused.stderr.startswith("tlbtrap: broken is disabled: ") and reason in refused.stderr


@pytest.mark.parametrize("cue", ["a package is installed", "tlbtrap build"])
def test_a_disabled_program_is_tried_again(checkout, tmp_path, monkeypatch, cue):
    header, database = tmp_path / "awaited.h", tmp_path / "packages"
    checkout.write({"userspace-tools/tools/late/main.c": f'#include "{header}"\n'})
    database.touch()
    monkeypatch.setattr(builder, "PROJECT", checkout.root)
    monkeypatch.setattr(builder, "PACKAGE_DATABASES", [database])
    monkeypatch.setenv("TLBTRAP_CACHE", str(checkout.cache))
    first = builder.build_tools()
    assert list(builder.disabled(first)) == ["late"]

    header.write_text("int main(void) { return 7; }\n")
    assert builder.build_tools() == first
    if cue == "tlbtrap build":
        build_tools(checkout)
    else:
        os.utime(database, (1, 1))
    assert subprocess.run([builder.build_tools() / "bin/late"]).returncode == 7


def test_every_program_of_the_project_builds():
    """A failure only warns, so the tests have to refuse it."""
    tools = builder.build_tools()
    assert builder.disabled(tools) == {}
    assert {*builder.BPF_PROGRAMS, "tlbtrap-agent"} < set(os.listdir(tools / "bin"))
