"""A file on an overlay, as in the VM's /tmp and in containers, has the name that its user knows."""

import json

import pytest

from tlbtrap import details


@pytest.mark.parametrize(
    "set_up",
    [
        "folder=$(mktemp -dp /tmp); cp $gups $folder",
        """cd $(mktemp -dp /run); mkdir image upper work root; cp $gups image; folder=$PWD/root
        mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work none root""",
    ],
    ids=["tmp", "lower-layer"],
)
def test_a_mapping_is_named_by_its_path_in_the_overlay(vm, set_up):
    script = f"""
        gups=$(command -v gups); {set_up}; echo $folder/gups
        tlbtrap-measure --output /run/out --details /run/details -- $folder/gups --size=1M \\
            --updates=10 >/dev/null
        cat /run/details
    """
    done = vm.run(["unshare", "--mount", "sh", "-ec", script])
    assert done.returncode == 0, done.stderr
    path, _, text = done.stdout.decode().partition("\n")
    assert {pc.name for pc in details.parse(text).pcs if pc.name.startswith("/")} == {path}


@pytest.mark.long
def test_attach_takes_a_containers_symbols_from_its_own_files(vm):
    """The container's /usr/bin/true is another program than the machine's, and ends first."""
    script = """
        cd $(mktemp -dp /run); mkdir -p image/usr/bin image/old upper work root
        cp "$(command -v gups)" image/usr/bin/true
        unshare --mount sh -ec '
            mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work none root
            cd root; pivot_root . old; exec /usr/bin/true --size=16M --updates=10000M' >/dev/null &
        pid=$!
        until [ "$(cat /proc/$pid/comm)" = true ]; do sleep 0.1; done
        (until grep -qs '^tlb.walks ....' /proc/tlbtrap/$pid/stats; do sleep 0.1; done; kill $pid) &
        tlbtrap attach $pid -o out >&2; cat out/result.json
    """
    done = vm.run(["sh", "-ec", script])
    assert done.returncode == 0, done.stderr
    hottest = max(json.loads(done.stdout)["details"]["pcs"], key=lambda pc: pc["walks"])
    assert hottest["name"] == "/usr/bin/true" and hottest["symbol"]
