"""Nothing is trapped before the start, and the counts from there on are exact."""

import pytest

from kernel.guest import assert_counters_add_up, parse_counters

LOADING, STEPS = 2_000_000, 20_000
PAGES, L2_ENTRIES = 16384, 1536
# A TLB that starts empty misses on more of the first reads.
WALKS = STEPS * (1 - L2_ENTRIES / PAGES) + L2_ENTRIES**2 / PAGES / 2
LATE = f"hard_to_sample uniform {LOADING} late {STEPS}"


def measure(guest, options, command):
    script = f"""
        tlbtrap-measure --paging ca {options} --record /run/trace --output /run/counts -- \
            {command} >/run/output 2>/run/errors || true
        cat /run/counts; tlbtrap-replay /run/trace | grep '^misses' || true
    """
    report = guest.sh(script)
    return report, parse_counters(report)


@pytest.mark.parametrize(
    "start", ["--start-at main_phase", "--start-on-output 'ded [0-9]+ steps$'"]
)
def test_only_the_main_phase_is_trapped_and_the_models_know_its_memory(any_guest, start):
    _, counters = measure(any_guest, start, LATE)
    assert counters["tlb.walks"] == pytest.approx(WALKS, rel=0.015)
    assert counters["misses"] < 1.1 * STEPS, "in the trace, which has the uncounted ones too"
    assert counters["segment.ideal_hits"] > 0.99 * counters["tlb.walks"]
    # How many mappings that gives depends on what earlier tests have left of the free memory.
    tried = (counters.get(f"paging.policy.{kind}_pages", 0) for kind in ("placed", "fallback"))
    assert sum(tried) >= PAGES, "the policy held from the first instruction"
    assert_counters_add_up(counters)
    assert any_guest.sh("cat /run/output") == any_guest.sh(LATE)


def test_a_function_of_a_library_that_a_later_child_loads(any_guest):
    """The shell has the library's file, and sort's exec finds that known and probed already."""
    line = f"sh -c 'hard_to_sample uniform {LOADING}; sort /dev/null; {LATE}'"
    _, counters = measure(any_guest, "--start-at bindtextdomain --stop-after 5000", line)
    assert counters["tlb.walks"] == 5000 and counters["exit_code"] == 0
    assert counters["process.children"] == 3 and counters["misses"] < 8000


def test_other_processes_get_no_breakpoint(guest):
    script = """
        mkfifo /run/gate
        tlbtrap-measure --start-at bindtextdomain --output /run/counts -- sh -c '
            echo >/run/gate; read -r _ </run/gate' 2>/dev/null &
        read -r _ </run/gate
        grep -c uprobes /proc/self/maps || true
        echo >/run/gate; wait $! || true; rm /run/gate; cat /run/counts
    """
    assert guest.sh(script).splitlines() == [
        "0",
        "error the start never came: the program did not reach bindtextdomain",
    ]


def test_a_time(guest):
    """The program waits for the start, so that the test needs no margin."""
    wait = 'until grep -qs "counting 1" /proc/tlbtrap/$$/stats; do :; done'
    line = f"sh -c '{wait}; exec hard_to_sample uniform {STEPS}'"
    _, counters = measure(guest, "--start-after 0.3 --no-children", line)
    assert PAGES + 0.98 * WALKS < counters["tlb.walks"] < PAGES + WALKS + 2000


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ("--start-at no_such_function", "neither the program nor a library"),
        ("--start-at strlen", "is an indirect function"),
        ("--start-after 1000", "ended within its first 1000 s"),
        ("--start-on-output ready", "no line of the output matched 'ready'"),
    ],
)
def test_a_start_that_never_comes_is_an_error(guest, start, reason):
    report, _ = measure(guest, start, "sh -c 'echo out; echo err >&2'")
    assert report.startswith("error the start never came: ") and reason in report
    assert guest.sh("cat /run/output; head -n 1 /run/errors") == "out\nerr\n"


def test_output_passes_through_byte_for_byte(guest):
    script = """
        head -c 300000 /dev/urandom >/run/bytes
        tlbtrap-measure --start-on-output '^go$' --output /run/counts -- sh -c '
            echo go >&2; cat /run/bytes
            until grep -qs "counting 1" /proc/tlbtrap/$$/stats; do :; done
        ' 2>/dev/null | cmp - /run/bytes
        head -n 1 /run/counts
    """
    assert guest.sh(script) == "exit_code 0\n"


def test_a_command_whose_reader_has_gone_ends_as_it_would_in_a_pipe(guest):
    script = """
        tlbtrap-measure --start-on-output y --output /run/counts -- sh -c '
            while :; do echo y; done' 2>/dev/null | head -n 100000 >/dev/null || true
        head -n 1 /run/counts
    """
    assert guest.sh(script) == "signal 13\n"


@pytest.mark.parametrize("options", ["", "--sample"])
def test_a_start_from_outside_wakes_a_program_that_is_missing_all_the_while(guest, options):
    """Its traps come as soon as it is woken, and must not send it back to sleep."""
    script = f"""
        tlbtrap-measure {options} --start-after 0.5 --stop-after 400000 --output /run/counts -- \
            sh -c 'hard_to_sample uniform 4000000000 threads 2 &
                   while [ -e /proc/tlbtrap/$! ]; do sleep 0.1; done; kill $!'
        cat /run/counts
    """
    assert parse_counters(guest.sh(script))["tlb.walks"] >= 400_000
