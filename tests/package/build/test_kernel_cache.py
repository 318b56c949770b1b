"""What is rebuilt, and what is not, when an input changes."""

import json
import os
import shutil

import pytest

from tlbtrap.build.patching import KNOWN_VERSIONS

IMAGE = "one\ntwo\nthree\nhook\nfour\nfive\nsix\nslab\narm\nvma\n"
PATCH = "mm-patches/0001-mm-add-a-hook.patch"


def image(kernel):
    return (kernel / "bzImage").read_text()


def test_result_holds_the_patched_kernel_and_its_modules(checkout):
    kernel = checkout.build()
    assert image(kernel) == IMAGE
    assert (kernel / "tlbtrap.ko").read_text() == "kbuild\nint tlb;\nmain\n"
    assert (kernel / "tlbtrap_kunit.ko").exists() and (kernel / "contiguity_kunit.ko").exists()
    provenance = json.loads((kernel / "provenance.json").read_text())
    assert (provenance["linux"], provenance["compiler"]) == ("6.12.7", "cat 1.0")


def test_a_clone_elsewhere_hits_the_cache_quietly_and_without_a_compiler(checkout):
    first = checkout.tlbtrap("build")
    assert first.returncode == 0, first.stderr
    clone = checkout.home / "clone"
    shutil.copytree(checkout.root, clone, copy_function=shutil.copy)
    shutil.rmtree(checkout.root)
    checkout.root = clone
    checkout.env["PATH"] = "/nonexistent"
    second = checkout.tlbtrap("build")
    assert (second.returncode, second.stdout, second.stderr) == (0, first.stdout, "")


def test_only_what_changed_is_compiled(checkout):
    checkout.build()
    checkout.journal()
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    assert image(checkout.build()) == IMAGE.replace("arm", "disarm")
    assert checkout.compiled() == ["arm.o"]

    checkout.write({PATCH: (checkout.root / PATCH).read_text().replace("+hook", "+trap")})
    assert "trap" in image(checkout.build())
    assert checkout.compiled() == ["fault.o"]


@pytest.mark.parametrize("source", ["kmod/main.c", "emulator/tlb/tlb.c"])
def test_a_module_change_does_not_run_the_kernels_make(checkout, source):
    checkout.build()
    checkout.journal()
    checkout.write({source: "changed\n"})
    assert "changed" in (checkout.build() / "tlbtrap.ko").read_text()
    assert checkout.journal() == ["make M=", f"compile {os.path.basename(source)[:-2]}.o"]


def test_what_is_removed_from_the_checkout_leaves_the_build(checkout):
    checkout.build()
    checkout.write({"mm-patches/series": ""})
    (checkout.root / "mm-patches/files/mm/tlbtrap/arm.c").unlink()
    (checkout.root / "kmod/main.c").unlink()
    kernel = checkout.build()
    assert image(kernel) == IMAGE.replace("hook\n", "").replace("arm\n", "")
    assert "main" not in (kernel / "tlbtrap.ko").read_text()


def test_a_module_is_never_paired_with_the_image_of_other_patches(checkout):
    checkout.build()
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    assert image(checkout.build()) != IMAGE
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "arm\n", "kmod/main.c": "changed\n"})
    assert image(checkout.build()) == IMAGE


def test_debug_lines_win_and_the_variants_keep_their_own_objects(checkout):
    assert "CONFIG_FAST=y" in (checkout.build() / "config").read_text()
    debug = (checkout.build("debug") / "config").read_text()
    assert "CONFIG_SMP=y\n# CONFIG_FAST is not set\nCONFIG_CHECKS=y" in debug
    checkout.journal()
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    checkout.build()
    assert checkout.compiled() == ["arm.o"]


def test_the_stock_kernel_has_no_patch_no_module_and_none_of_our_options(checkout):
    checkout.write({"mm-patches/config/default.config": "CONFIG_TLBTRAP_POISON=y\nCONFIG_SMP=y\n"})
    checkout.build()
    stock = checkout.build("stock")
    assert image(stock) == IMAGE.replace("hook\n", "").replace("arm\n", "")
    assert (stock / "config").read_text().splitlines()[1:] == ["CONFIG_SMP=y"]
    assert not list(stock.glob("*.ko"))


def test_the_stock_and_the_patched_kernel_never_rebuild_each_other(checkout):
    checkout.build()
    stock = checkout.build("stock")
    checkout.journal()
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "disarm\n"})
    checkout.build()
    assert checkout.build("stock") == stock
    assert checkout.compiled() == ["arm.o"]


def test_a_named_tree_is_followed_and_left_untouched(checkout):
    checkout.env["TLBTRAP_LINUX"] = str(checkout.linux)
    assert image(checkout.build()) == IMAGE
    assert "hook" not in (checkout.linux / "mm/fault.c").read_text()
    checkout.write_linux({"mm/slab.c": "slub\n"})
    assert image(checkout.build()) == IMAGE.replace("slab", "slub")


def test_pruning_spares_the_latest_and_the_recently_used(checkout):
    used = checkout.build()
    others = [used.with_name(f"old-{age}") for age in range(10)]
    for age, other in enumerate(others):
        other.mkdir()
        os.utime(other, (1000 - age, 1000 - age))
    recent = [used.with_name(f"recent-{number}") for number in range(3)]
    for other in recent:
        other.mkdir()
    os.utime(used, (0, 0))
    checkout.build()
    checkout.write({"kmod/main.c": "changed\n"})
    latest = checkout.build()
    assert set(checkout.published()) == {latest, used, *recent, *others[:3]}


def test_a_patch_is_merged_where_linux_has_changed_near_it(checkout):
    checkout.write_linux({"mm/fault.c": "one\ntwo\nthree\nfour\ncinco\nsix\n"})
    done = checkout.finish(checkout.start_build())
    assert image(checkout.output_path(done)) == IMAGE.replace("five", "cinco")
    assert f"Merging {PATCH} into Linux 6.12.7" in done.stderr


@pytest.mark.parametrize("fault_c", ["one\ntwo\nthree\nnew\nfour\nfive\nsix\n", None])
def test_a_conflict_names_the_patch_the_version_and_a_way_out(checkout, fault_c):
    (checkout.linux / "mm/fault.c").unlink()
    checkout.write_linux({"mm/fault.c": fault_c} if fault_c else {})
    complaint = checkout.failed_build()
    assert f"{PATCH} does not apply to mm/fault.c of Linux 6.12.7" in complaint
    assert ", ".join(KNOWN_VERSIONS) in complaint
    assert f"linux-{KNOWN_VERSIONS[-1]}.tar.xz and set TLBTRAP_LINUX" in complaint
    assert not checkout.published()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "mm-patches/config/default.config",
            "CONFIG_SMP=y\nCONFIG_UNKNOWN=y\n",
            "default.config:2: CONFIG_UNKNOWN=y did not take effect",
        ),
        ("mm-patches/config/default.config", "SMP\n", "default.config:1: expected CONFIG_"),
        ("mm-patches/series", "absent.patch\n", "absent.patch: No such file"),
        ("mm-patches/files/mm/vma.c", "mine\n", "the overlay is for new files"),
        (PATCH, "--- a/../escape\n+++ b/../escape\n", "outside the tree"),
    ],
)
def test_a_bad_input_is_named(checkout, name, text, message):
    checkout.write({name: text})
    assert message in checkout.failed_build()
    assert not checkout.published()


def test_another_series_of_linux_is_refused(checkout):
    checkout.write_linux({"Makefile": "VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 2\n"})
    assert "holds Linux 6.1.2" in checkout.failed_build()


def test_a_cache_path_that_kbuild_cannot_take_is_refused(checkout):
    checkout.env["TLBTRAP_CACHE"] = str(checkout.home / "my cache")
    assert "set TLBTRAP_CACHE" in checkout.failed_build()


def test_a_compile_error_shows_the_log(checkout):
    checkout.write({"mm-patches/files/mm/tlbtrap/arm.c": "#error planted\n"})
    done = checkout.finish(checkout.start_build())
    assert str(checkout.cache / "logs/kernel-default.log") in checkout.complaint(done)
    assert "#error planted" in done.stderr
