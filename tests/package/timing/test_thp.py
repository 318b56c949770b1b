"""Choosing huge pages for one command, and seeing whether it got them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from package.timing.support import MIB
from tlbtrap.measure import thp
from tlbtrap.measure.machines import tools_folder
from tools.support import assert_refused, tool


@contextmanager
def started(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def peak_of_idle(pid, **options):
    with thp.watch(pid, **options) as peak:
        deadline = time.monotonic() + 60
        while not peak.largest.resident and time.monotonic() < deadline:
            time.sleep(0.01)
    return peak


@pytest.mark.parametrize("label", ["4K", "THP"])
def test_malloc_gets_huge_pages_on_one_side(label):
    program = "import signal; data = b'x' * (128 << 20); print(flush=True); signal.pause()"
    with started([*thp.launcher(label), sys.executable, "-c", program]) as process:
        process.stdout.readline()
        usage = peak_of_idle(process.pid).tree
    assert 128 * MIB < usage.anonymous < usage.resident
    assert usage.share > 0.5 if label == "THP" and thp.system_mode() != "never" else not usage.huge


@pytest.mark.parametrize(("with_root", "mib"), [(True, 56), (False, 24)])
def test_a_tree_is_added_up(with_root, mib):
    script = """("$0" --size=8M --pause & "$0" --size=16M --pause & wait) &
        exec "$0" --size=32M --pause"""
    with started(["sh", "-c", script, tools_folder() / "gups"]) as process:
        for _ in range(3):
            process.stdout.readline()
        peak = peak_of_idle(process.pid, with_root=with_root)
    assert peak.tree.anonymous // MIB == mib
    assert peak.largest.anonymous // MIB == (32 if with_root else 16)


def test_the_peak_outlasts_the_memory():
    with started([tools_folder() / "gups", "--size=8M", "--pause"]) as process:
        process.stdout.readline()
        peak = peak_of_idle(process.pid)
    thp._look(peak, [process.pid])
    assert peak.tree.anonymous // MIB == peak.largest.anonymous // MIB == 8


@pytest.mark.parametrize("label", ["4K", "THP"])
def test_the_users_other_tunables_are_kept(label):
    tunables = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2:glibc.malloc.arena_max=1"}
    command = [*thp.launcher(label), "printenv", "GLIBC_TUNABLES"]
    shown = subprocess.check_output(command, env=os.environ | tunables)
    assert shown == b"glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1\n"


@pytest.mark.parametrize(("outer", "inner", "enabled"), [("4K", "THP", b"1"), ("THP", "4K", b"0")])
def test_an_inherited_choice_is_overruled(outer, inner, enabled):
    done = tool(thp.LAUNCHER, outer, *thp.launcher(inner), "cat", "/proc/self/status")
    assert b"THP_enabled:\t" + enabled in done.stdout


@pytest.mark.parametrize("arguments", [[], ["4K"], ["1G", "true"], ["--null-streams"]])
def test_the_launchers_bad_arguments(arguments):
    assert_refused(tool(thp.LAUNCHER, *arguments), "give 4K or THP", 2)


@pytest.mark.parametrize(
    ("overall", "for_2m", "mode"),
    [
        (None, None, "never"),
        ("always [madvise] never", None, "madvise"),
        ("[always] madvise never", "always [inherit] madvise never", "always"),
        ("[always] madvise never", "always inherit madvise [never]", "never"),
    ],
)
def test_the_systems_mode(tmp_path, monkeypatch, overall, for_2m, mode):
    monkeypatch.setattr(thp, "SETTINGS", tmp_path)
    (tmp_path / "hugepages-2048kB").mkdir()
    for name, text in {"enabled": overall, "hugepages-2048kB/enabled": for_2m}.items():
        if text:
            (tmp_path / name).write_text(text)
    assert thp.system_mode() == mode


@pytest.mark.parametrize(
    ("release", "zero_page", "keeps"),
    [("6.12.9-amd64", "1", False), ("6.2.0", "0", True), ("6.13", "1", True), ("7.0.1", "1", True)],
)
def test_where_reading_first_keeps_huge_pages(tmp_path, monkeypatch, release, zero_page, keeps):
    monkeypatch.setattr(thp, "ZERO_PAGE_SWITCH", tmp_path / "use_zero_page")
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(["Linux", "", release, "", ""]))
    thp.ZERO_PAGE_SWITCH.write_text(f"{zero_page}\n")
    assert thp.reading_first_keeps_huge_pages() == keeps


def test_a_look_at_no_process_changes_nothing():
    seen = thp.Usage(3, 2, 1)
    peak = thp.Peak(seen, seen)
    thp._look(peak, [])
    assert peak == thp.Peak(seen, seen)
