"""The tracepoints, through trace-cmd and perf, give the reference's own sequence of misses."""

import re

import pytest

from kernel.reference import BASE, Pattern, reference, tlb_spec

PATTERN = Pattern(12, 200, accesses=3000, discard_every=100, discard_pages=1)
L1, L2 = (64, 4), (96, 6)

TRACERS = {
    "trace-cmd": 'trace-cmd record -b 4096 -e tlbtrap "$@" >/dev/null; trace-cmd report',
    "perf": """
        perf record -q -m 1024 --no-buildid --no-bpf-event -e 'tlbtrap:*' -- "$@" >/dev/null
        perf script -i perf.data -F trace:event,trace
    """,
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_sees_every_miss_and_invalidation(guest, tracer):
    phase = ["phase", "default", tlb_spec(12, L1, L2), "precise", 0, "-", *PATTERN.command()]
    trace = guest.sh('cd "$(mktemp -dp /run)"\n' + TRACERS[tracer], *phase)

    writes = re.findall(r"tlbtrap_miss:.* va=(\w+) page_shift=12 access=write walk=(\d)", trace)
    misses, walks = reference(PATTERN, L1, L2)
    assert [int(va, 16) >> 12 for va, _ in writes] == misses
    assert [int(va, 16) >> 12 for va, walk in writes if walk == "1"] == walks

    starts = re.findall(r"tlbtrap_invalidation:.* start=(\w+) .* everything=0", trace)
    flushed = [pages[0] for _, pages in PATTERN.events() if pages]
    assert [int(start, 16) >> 12 for start in starts if int(start, 16) >= BASE] == flushed
