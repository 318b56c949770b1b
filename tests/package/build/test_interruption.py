"""Builds that are interrupted, killed, concurrent or edited under."""

import os
import signal

import pytest

from tlbtrap.build import kbuild


def kill_build(child, make):
    child.kill()
    child.wait()
    os.killpg(make, signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_make_and_publishes_nothing(checkout, number):
    child, make = checkout.start_held_build("slab.o")
    child.send_signal(number)
    assert checkout.finish(child).returncode == 128 + number
    with pytest.raises(ProcessLookupError):
        os.kill(make, 0)
    assert not checkout.published()
    checkout.release()
    assert "half-written" not in (checkout.build() / "bzImage").read_text()


def test_a_killed_cold_build_resumes(checkout):
    kill_build(*checkout.start_held_build("slab.o"))
    checkout.release()
    checkout.journal()
    assert "half-written" not in (checkout.build() / "bzImage").read_text()
    assert checkout.compiled() == ["slab.o", "arm.o", "vma.o", "tlb.o", "main.o"]


def test_an_older_record_does_not_vouch_for_a_half_written_object(checkout):
    checkout.build()
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    kill_build(*checkout.start_held_build("arm.o"))
    checkout.release()
    assert "disarm" in (checkout.build() / "bzImage").read_text()


def test_a_killed_module_build_takes_sources_edited_since(checkout):
    kill_build(*checkout.start_held_build("main.o"))
    checkout.release()
    checkout.write({"emulator/tlb/tlb.c": "changed\n"})
    assert (checkout.build() / "tlbtrap.ko").read_text() == "kbuild\nchanged\nmain\n"


def test_repair_drops_an_object_whose_record_was_cut_short(tmp_path):
    finished = {"good.o", ".good.o.cmd", "good.mod.c"}
    for name in (kbuild.UNFINISHED, "cut.o", ".cut.o.d", ".cut.o.cmd", *finished):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (1, 1) if name == kbuild.UNFINISHED else (2, 2))
    kbuild.repair(tmp_path)
    assert set(os.listdir(tmp_path)) == finished | {".cut.o.d"}


def test_a_concurrent_build_waits_and_then_shares_the_result(checkout):
    first, _ = checkout.start_held_build("slab.o")
    second = checkout.start_build()
    assert "Waiting for another build" in second.stderr.readline()
    checkout.release()
    results = [checkout.output_path(checkout.finish(child)) for child in (first, second)]
    assert results[0] == results[1]
    assert checkout.compiled().count("slab.o") == 1


def test_an_orphaned_make_still_holds_the_lock(checkout):
    first, _ = checkout.start_held_build("slab.o")
    first.kill()
    first.wait()
    second = checkout.start_build()
    assert "Waiting for another build" in second.stderr.readline()
    checkout.release()
    kernel = checkout.output_path(checkout.finish(second))
    assert "half-written" not in (kernel / "bzImage").read_text()


def test_the_tree_does_not_change_under_a_running_build(checkout):
    first, _ = checkout.start_held_build("slab.o")
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    second = checkout.start_build("debug")
    assert "Waiting for another build" in second.stderr.readline()
    checkout.release()
    old, new = (checkout.output_path(checkout.finish(child)) for child in (first, second))
    assert "disarm" not in (old / "bzImage").read_text()
    assert "disarm" in (new / "bzImage").read_text()


def test_an_edit_during_a_build_belongs_to_the_next_one(checkout):
    child, _ = checkout.start_held_build("slab.o")
    checkout.write({"kmod/main.c": "changed\n"})
    checkout.release()
    old = checkout.output_path(checkout.finish(child))
    assert "changed" not in (old / "tlbtrap.ko").read_text()
    assert "changed" in (checkout.build() / "tlbtrap.ko").read_text()


def test_even_makes_first_file_is_newer_than_the_marker(tmp_path):
    """Otherwise a repair would take that file for one of an earlier build, and keep it."""
    for _ in range(10):
        with kbuild._guarded(tmp_path):
            (tmp_path / "first.o").touch()
            first, marker = (tmp_path / name for name in ("first.o", kbuild.UNFINISHED))
            assert first.stat().st_mtime_ns > marker.stat().st_mtime_ns
