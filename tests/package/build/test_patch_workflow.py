"""`make kernel-tree` and `make export-patches`."""

import re
import shutil
import subprocess

import pytest

from tlbtrap.build import linux_source, patching, series, source
from tlbtrap.build.files import PROJECT, snapshot

PATCH = "mm-patches/0001-mm-add-a-hook.patch"
OUR_HEADERS = rb"tlbtrap|paging_policy|ordered_tables"


def workflow(checkout, action):
    return checkout.python(checkout.root / "scripts/patches.py", action)


def kernel_tree(checkout):
    return checkout.output_path(workflow(checkout, "kernel-tree"))


def patch_files(checkout):
    return snapshot(checkout.root, "*-patches/series", "*-patches/*.patch")


def export(checkout):
    done = workflow(checkout, "export-patches")
    assert done.returncode == 0, done.stderr
    return patch_files(checkout)


def git(checkout, tree, *arguments):
    identity = ["-c", "user.name=B", "-c", "user.email=b@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=tree, env=checkout.env, check=True)


def commit_change(checkout, tree):
    (tree / "mm/vma.c").write_text("vma\nsecond hook\n")
    git(checkout, tree, "commit", "--all", "--message=mm: add another")


def changes_of(patch):
    """Its message, its files, and the lines that it adds and removes."""
    message, _, diffs = patch.partition(b"diff --git ")
    return [message, *re.findall(rb"(?m)^[-+].*", diffs)]


def test_round_trip_is_exact_whatever_the_users_git_settings(checkout):
    (checkout.home / ".gitconfig").write_text("[diff]\ncontext = 1\n[format]\nsignOff = true\n")
    before = patch_files(checkout)
    tree = kernel_tree(checkout)
    assert "hook" in (tree / "mm/fault.c").read_text()
    assert (tree / "mm/tlbtrap/Kconfig").readlink() == checkout.root / "Kconfig"
    assert export(checkout) == before


@pytest.mark.vm
def test_round_trip_of_the_real_series(checkout):
    """On a Linux of just the files that it touches, made by taking the patches off again."""
    real, tree = series.read_series(), linux_source()
    checkout.write_linux(
        {name: (tree / name).read_text() for name in (".gitattributes", *real.patched_paths())}
    )
    fitted, _ = patching.fit_to_source(real, source.find_source().path)
    report = b"".join(
        subprocess.check_output(["patch", "-Rp1", "-F0"], input=patch, cwd=checkout.linux)
        for patch in reversed(list(fitted.patches.values()))
    )
    checkout.write_linux({})
    shutil.rmtree(checkout.root / "mm-patches")
    for folder in series.patch_folders():
        shutil.copytree(PROJECT / folder, checkout.root / folder)

    before = patch_files(checkout)
    kernel_tree(checkout)
    after = export(checkout)
    # A patch that took a merge comes back with this release's context, around the same changes.
    for name in fitted.merged:
        assert changes_of(after.pop(name)) == changes_of(before.pop(name))
    if b"offset" in report:  # another point release than the one exported from
        before, after = (
            {name: re.sub(rb"(?m)^@@ .*", b"@@", text) for name, text in files.items()}
            for files in (before, after)
        )
    assert after == before


def test_export_follows_the_commits_and_the_build_follows_the_export(checkout):
    tree = kernel_tree(checkout)
    git(checkout, tree, "commit", "--amend", "--message=mm: renamed")
    commit_change(checkout, tree)
    files = export(checkout)
    assert files["mm-patches/series"] == b"0001-mm-renamed.patch\n0002-mm-add-another.patch\n"
    assert PATCH not in files
    assert "second hook" in (checkout.build() / "bzImage").read_text()


def test_the_second_folder_keeps_its_own_patches(checkout):
    checkout.write({"kvm-patches/series": ""})
    commit_change(checkout, kernel_tree(checkout))
    files = export(checkout)
    assert files["kvm-patches/series"] == b"0001-mm-add-another.patch\n"
    assert files["mm-patches/series"] == b"0001-mm-add-a-hook.patch\n"
    shutil.rmtree(checkout.cache / "kernel-tree")
    kernel_tree(checkout)
    assert export(checkout) == files


def test_a_tree_without_work_follows_the_patch_files_and_the_source(checkout):
    tree = kernel_tree(checkout)
    checkout.write({PATCH: (checkout.root / PATCH).read_text().replace("+hook", "+trap")})
    kernel_tree(checkout)
    assert "trap" in (tree / "mm/fault.c").read_text()
    checkout.write_linux({"mm/slab.c": "slub\n"})
    kernel_tree(checkout)
    assert (tree / "mm/slab.c").read_text() == "slub\n"


@pytest.mark.parametrize(
    ("name", "then", "message"),
    [
        ("mm/vma.c", None, "uncommitted changes"),
        ("mm/new.c", None, "uncommitted changes"),
        ("mm/tlbtrap/arm.c", None, "no longer a link"),
        ("mm/vma.c", ["commit", "--all", "--message=work"], "not exported"),
        ("mm/vma.c", ["stash"], "a stash"),
    ],
)
def test_unexported_work_is_never_discarded(checkout, name, then, message):
    tree = kernel_tree(checkout)
    (tree / name).unlink(missing_ok=True)
    (tree / name).write_text("work\n")
    if then:
        git(checkout, tree, *then)
    checkout.write_linux({"mm/slab.c": "slub\n"})
    assert message in checkout.complaint(workflow(checkout, "kernel-tree"))
    if then == ["stash"]:
        git(checkout, tree, "stash", "pop")
    assert (tree / name).read_text() == "work\n"


def test_export_does_not_overwrite_newer_patch_files(checkout):
    commit_change(checkout, kernel_tree(checkout))
    checkout.write({PATCH: (checkout.root / PATCH).read_text().replace("+hook", "+trap")})
    before = patch_files(checkout)
    assert "patch files have changed" in checkout.complaint(workflow(checkout, "export-patches"))
    assert patch_files(checkout) == before


def test_a_conflict_can_be_resolved_in_the_tree_and_exported(checkout):
    checkout.write_linux({"mm/fault.c": "uno\n"})
    assert "does not apply" in checkout.complaint(workflow(checkout, "kernel-tree"))
    assert "in the middle" in checkout.complaint(workflow(checkout, "export-patches"))
    tree = checkout.cache / "kernel-tree"
    (tree / "mm/fault.c").write_text("uno\nhook\n")
    git(checkout, tree, "add", "mm/fault.c")
    git(checkout, tree, "am", "--continue")
    assert export(checkout)[PATCH].endswith(b" uno\n+hook\n")


def test_the_tree_and_the_plain_series_get_the_merges_of_the_build(checkout):
    checkout.write_linux({"mm/fault.c": "one\ntwo\nthree\nfour\ncinco\nsix\n"})
    assert "three\nhook\nfour\ncinco" in (kernel_tree(checkout) / "mm/fault.c").read_text()
    assert "+hook\n four\n cinco\n" in workflow(checkout, "plain-patches").stdout


def test_no_hook_is_in_an_include_list():
    """Stable releases change those lists more than any other lines."""
    for name, patch in series.read_patches().items():
        for hunk in re.split(rb"(?m)^@@ ", patch)[1:]:
            beside = re.findall(rb"(?m)^ #include (.*)", hunk) if b"\n+#include" in hunk else []
            assert not [line for line in beside if not re.search(OUR_HEADERS, line)], name


def test_the_plain_series_gives_git_am_the_hooks_and_the_new_files(checkout):
    checkout.write({"mm-patches/files/mm/tlbtrap/odd.c": "From here\n-- \nno newline"})
    mailbox = checkout.home / "series.mbox"
    mailbox.write_text(workflow(checkout, "plain-patches").stdout)
    for step in (["init"], ["add", "--force", "."], ["commit", "-m", "base"], ["am", mailbox]):
        git(checkout, checkout.linux, *step)
    assert "hook" in (checkout.linux / "mm/fault.c").read_text()
    overlay = snapshot(checkout.root / "mm-patches/files", "**/*")
    overlay["mm/tlbtrap/Kconfig"] = b"config TLBTRAP\n"
    assert snapshot(checkout.linux, "mm/tlbtrap/*", "include/**/*") == overlay
