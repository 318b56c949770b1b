"""Resizing under load with lockdep on; and the tools against page_owner."""

import re

import numpy as np
import pytest

from kernel.confinement import support
from kernel.confinement.support import BLOCK, GIGABYTE, HIGH, sh, tuned
from kernel.guest import WAIT_UNTIL, parse_counters
from tlbtrap.analysis.scan import pages
from tlbtrap.analysis.scan.pages import Page
from tlbtrap.experiments.lab import confinement
from vcpus import vcpus_apart

OBJECTS = "--kernel", "--spread=0"
SOURCE_OF_KIND = {
    "sockets": "network",
    "pipes": "file_systems",
    "dentries": "slab",
    "tables": "page_tables",
}


@pytest.fixture(scope="module")
def machine(boot_machine):
    with boot_machine("1536M", "contiguitas=on", "page_owner=on", debug_kernel=True) as booted:
        yield booted


def percent_for(guest, mebibytes):
    """What makes the hog add about so much."""
    free = confinement.state(guest)
    used = free["unmovable.pages"] - free["unmovable.free_pages"] + 256 * mebibytes
    return f"--percent={-(-100 * used // (1536 * 256))}"


def test_the_scan_agrees_with_page_owner(guest, programs):
    with confinement.holding(guest, *OBJECTS, percent_for(guest, 24)):
        # Each of these reads changes a few pages.
        owners = sh(guest, f"{programs}/page_owners 0 {GIGABYTE // 2}")
        classes = pages.classify(support.page_flags(guest, 0, GIGABYTE // 2))
    kinds = {kind: np.zeros(len(classes), bool) for kind in ("slab", "table", "user", "other")}
    for first, count, kind in map(str.split, owners.splitlines()):
        kinds[kind][int(first) : int(first) + int(count)] = True

    def share(kind, *expected):
        assert kinds[kind].sum() > 100
        return np.isin(classes[kinds[kind]], expected).mean()

    assert share("slab", Page.SLAB) > 0.98
    assert share("table", Page.PAGE_TABLE) > 0.9
    assert share("user", Page.MOVABLE) > 0.98
    assert share("other", Page.BUFFER, Page.UNKNOWN) > 0.98
    certain = np.isin(classes, [Page.BUFFER, Page.SLAB, Page.PAGE_TABLE])
    assert np.logical_or.reduce(list(kinds.values()))[certain].mean() > 0.98


@pytest.mark.parametrize(
    "kind",
    [
        "sockets",
        *(pytest.param(k, marks=pytest.mark.long) for k in ("pipes", "dentries", "tables")),
    ],
)
def test_new_pages_are_attributed_to_their_source(guest, kind):
    hog, found = confinement.attributed(
        guest, lambda: [*OBJECTS, percent_for(guest, 8), f"--kinds={kind}"]
    )
    made = 64 * int(hog[f"batches.{kind}"])
    assert made >= 1024 and found[f"{SOURCE_OF_KIND[kind]}.pages"] >= 0.9 * made
    others = {"network", "file_systems", "page_tables"} - {SOURCE_OF_KIND[kind]}
    assert all(found[f"{source}.pages"] < 0.1 * made for source in others)
    assert found["unattributed.pages"] > 1024 and found["bulk_probes"]


def test_older_pages_come_from_page_owner(guest):
    meminfo = "awk '/^Slab:/ {print \"slab\", $2}' /proc/meminfo"
    found = parse_counters(sh(guest, f"tlbtrap-unmovable --duration=0; {meminfo}"))
    assert found["page_owner"] and found["unattributed.pages"] == 0
    assert found["slab.from_page_owner"] == pytest.approx(found["slab"] / 4, rel=0.1)


def test_an_inherited_childs_exit_does_not_end_the_watch(guest):
    """The child exits once the watch has begun. The report must not follow."""
    script = f"""{WAIT_UNTIL} cd /run; rm -f watch.err watch.out
    sh -c '(until grep -qs watching watch.err; do sleep 0.1; done) & echo $! >child
        exec tlbtrap-unmovable --no-page-owner --output watch.out 2>watch.err' & pid=$!
    wait_until has watching watch.err
    wait_until has '^State:.Z' /proc/$(cat child)/status
    wait_until has sigtimedwait /proc/$pid/wchan
    wc -c <watch.out; kill $pid; wait $pid"""
    assert int(sh(guest, script)) == 0


GUPS = "gups --size=16M --updates=5000 --touch=scattered"
START_LOAD = f"""cd /run; touch go; : >sums
(while [ -e go ]; do
    tlbtrap-measure --paging=ca+reserve --output=counts -- {GUPS} >>sums
done) >/dev/null 2>&1 </dev/null & echo $! >loop
stress-ng --temp-path /tmp --verify --vm 1 --vm-bytes 32M --mmap 1 --mmap-bytes 8M \\
    --fork 1 --pipe 1 --timeout 1h >stress 2>&1 </dev/null & echo $! >stressor
until grep -q checksum sums; do sleep 0.1; done
"""
END_LOAD = f"""cd /run; rm go; kill -INT $(cat stressor)
for pid in $(cat loop stressor); do while [ -e /proc/$pid ]; do sleep 0.1; done; done
{GUPS} >>sums; cat stress /proc/paging_stats; sort -u sums
"""


def test_nothing_warns_while_it_resizes_under_load(guest):
    """A warning fails the command during which it comes."""

    def moves():
        return [(move["pfn"], move["error"]) for move in support.run_round(guest)["block"]]

    with tuned(guest, resize=0, max_step_blocks=1, deadline_ms=300_000), vcpus_apart():
        sh(guest, START_LOAD)
        try:
            with tuned(guest, headroom_percent=40), support.short_of_headroom(guest):
                assert moves() == [(HIGH, 0)]
            # The load may have left a long-lived page in that block, but will not reach the third.
            movable = support.movable_blocks(guest) - {HIGH + BLOCK, HIGH + 2 * BLOCK}
            assert support.restore_blocks(guest, movable, seconds=300)
            with tuned(guest, c_ms=1000):
                assert moves() == [(HIGH + 2 * BLOCK, 0)]
        finally:
            output = sh(guest, END_LOAD)
    assert not re.search(r"stress-ng: (fail|error):", output) and not support.kills(guest)
    assert output.count("checksum") == 1 and parse_counters(output)["reserve.made"]
