"""The marker for CPUs with no reserved bit: its choice, and counts equal to the other's."""

import pytest

from kernel.guest import parse_counters
from kernel.reference import CASES, assert_exact, assert_exact_when_fast
from tlbtrap.vm.guest import KERNEL

MODULE = KERNEL / "tlbtrap.ko"
SHOW_MARKER = "cat /sys/module/tlbtrap/parameters/marker"


def test_the_probe_prefers_the_reserved_bit(guest):
    assert guest.sh(SHOW_MARKER) == "reserved\n"


def test_a_cpu_with_52_address_bits_gets_the_other_marker(wide_guest):
    assert "52 bits physical" in wide_guest.sh("grep -m1 '^address sizes' /proc/cpuinfo")
    assert wide_guest.sh(SHOW_MARKER) == "absent\n"
    config = wide_guest.sh("badger-trap command true 2>&1 & wait; cat /proc/tlbtrap/$!/config")
    assert "\nmarker absent\n" in config


@pytest.mark.parametrize(
    "marker, reason", [("reserved", "52 physical address bits"), ("chalk", "invalid for parameter")]
)
def test_a_marker_that_cannot_work_is_refused(wide_guest, marker, reason):
    log = wide_guest.sh(
        """
        rmmod tlbtrap; trap 'insmod "$1"' EXIT; dmesg -C
        if insmod "$1" marker=$2; then exit 1; fi
        test ! -e /proc/tlbtrap; dmesg
        """,
        MODULE,
        marker,
    )
    assert reason in log


@pytest.mark.parametrize("case", CASES)
def test_misses_equal_the_reference_with_52_address_bits(wide_guest, case):
    assert_exact(wide_guest, *CASES[case])


def test_the_fast_engines_walks_equal_the_reference_with_52_address_bits(wide_guest):
    assert_exact_when_fast(wide_guest, *CASES["4k-new-mappings"])


def test_both_markers_count_a_real_program_alike(guest):
    def counts_with(marker):
        script = """
            rmmod tlbtrap; insmod "$1" marker=$2; xz -c <"$1" >/dev/null
            env -i GLIBC_TUNABLES=glibc.pthread.rseq=0 "$(command -v tlbtrap-measure)" \\
                --no-aslr --output /run/counts -- "$(command -v xz)" -T1 -c <"$1" >/dev/null
            cat /run/counts
        """
        counters = parse_counters(guest.sh(script, MODULE, marker))
        return {key: counters[key] for key in ("tlb.l1_misses", "tlb.walks", "tlb.itlb_misses")}

    absent, reserved = counts_with("absent"), counts_with("reserved")
    assert absent == reserved
    assert absent["tlb.walks"] > 10_000
