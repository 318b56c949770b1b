"""Lackey logs: by hand, as valgrind really writes them, and against cachegrind."""

import re
import subprocess
from pathlib import Path

import pytest

BANNER = b"==71== Lackey, an example Valgrind tool\n==71== Command: ./a b\n==71== \n"
ACCESSES = b"""\
I  00401000,3
 L 00600ff8,8
I  00401003,5
 S 00601ffc,8
 M 1ffefffd28,4
I  00401ffe,4
 L 00602000,1
"""
LOG = BANNER + ACCESSES + b"==71== \n==71== Exit code:       0\n"
COUNTERS = {
    "tlb.l1_misses": 4,
    "tlb.walks": 4,
    "tlb.walks_4k": 4,
    "tlb.walks_2m": 0,
    "tlb.walks_1g": 0,
    "tlb.itlb_misses": 2,
    "tlb.itlb_walks": 2,
    "trace.instructions": 3,
}
LRU = ("--tlb", "broadwell:l1_policy=lru")


def test_only_what_the_log_shows_is_counted(tools):
    replay = tools.replay(LOG)
    assert replay.counters == COUNTERS
    assert replay.report.startswith("command ./a b\naccesses 7\n\n")
    assert re.fullmatch(r".*need physical addresses.*: range, spot, segment\n", replay.notes)


def test_models_that_need_physical_addresses_are_refused_by_name(tools):
    message = tools.refusal(LOG, "--model", "spot:name=small", "--model", "range", status=2)
    assert "need physical addresses, which a lackey trace lacks: small, range;" in message
    assert "has no times" in tools.refusal(LOG, "--interval", "1", status=2)


def test_page_sizes(tools):
    counters = tools.replay(LOG, "--page-size", "2M").counters
    assert (counters["tlb.walks"], counters["tlb.walks_2m"], counters["tlb.itlb_walks"]) == (
        2,
        2,
        1,
    )


FORMS = {
    "crlf": LOG.replace(b"\n", b"\r\n"),
    "blank-lines": b"\n" + LOG.replace(b"\n", b"\n \t\n\n"),
    "bare": ACCESSES,
    "bom": b"\xef\xbb\xbf" + ACCESSES.replace(b"I  00", b"I "),
    "no-last-newline": ACCESSES[:-1],
    "typed": ACCESSES.upper()
    .replace(b",", b", ")
    .replace(b"\n L 00", b"\nL\t")
    .replace(b"\n", b" \n"),
    "time-stamps": LOG.replace(b"==71==", b"==00:00:00:01.250 71=="),
    "warnings": LOG.replace(b" S", b"--71-- WARNING: unhandled syscall: 600\nSB 00401000\n S"),
    "glued": LOG.replace(b" S", b"SLIM 50%\r\xff\0 S").replace(b"I  00401ffe", b"AI  00401ffe"),
    "glued-to-megabytes": LOG.replace(b" S", b"x" * (3 << 20) + b" S"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_log(tools, form):
    replay = tools.replay(FORMS[form], "--model", "none")
    assert (replay.counters, replay.notes) == (COUNTERS, "")
    assert "accesses 7\n" in replay.report


def test_the_programs_output_is_passed_over_and_counted(tools):
    output = b"I  am here\nS 12\n\0\xfe\n== a title ==\nL 10,4\n"
    replay = tools.replay(LOG.replace(b" S", output + b" S"))
    assert replay.counters == COUNTERS
    assert "not lackey's: 5, from line 7 on" in replay.notes


def test_several_processes_in_one_log_are_noted(tools):
    assert "several processes" in tools.replay(LOG + LOG.replace(b"71", b"72")).notes


@pytest.mark.parametrize(
    ("log", "complaint"),
    [
        (BANNER, "run valgrind with --trace-mem=yes"),
        (BANNER + ACCESSES, "truncated: line 10 is the last"),
        *((ACCESSES[:-cut], "truncated: line 7 stops in the middle") for cut in (2, 3, 8, 12)),
        (LOG.replace(b"ffc,8", b"ffc,"), "damaged: line 7"),
        (LOG.replace(b"ffc,8", b"ffc,0"), "damaged: line 7"),
        (LOG.replace(b"ffc,8", b"ffc,4294967304"), "damaged: line 7"),
        (LOG.replace(b"00601ffc", b"1" * 17), "damaged: line 7"),
        (LOG.replace(b"00601ffc", b"f" * 16), "damaged: line 7"),
        (ACCESSES.replace(b"\n", b"\r"), "end with CR alone"),
        (LOG.decode().encode("utf-16"), "not a tlbtrap trace"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_logs(tools, log, complaint):
    assert complaint in tools.refusal(log)


def test_agrees_with_cachegrind_as_the_same_tlb(built, tmp_path):
    source = Path(__file__).parent / "programs/scatter.c"
    subprocess.run(["cc", "-O2", "-static", "-o", tmp_path / "scatter", source], check=True)

    def valgrind(*options):
        command = ["valgrind", *options, "./scatter"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr

    caches = ["--D1=262144,4,4096", "--I1=524288,8,4096", "--LL=6291456,6,4096"]
    valgrind("--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=counts", *caches)
    lines = dict(re.findall(r"^(\w+): (.*)", (tmp_path / "counts").read_text(), re.MULTILINE))
    theirs = dict(zip(lines["events"].split(), map(int, lines["summary"].split()), strict=True))

    replay = built.replay(valgrind("--tool=lackey", "--trace-mem=yes"), *LRU)
    ours = replay.counters
    assert "not lackey's: 3," in replay.notes
    assert ours["tlb.walks"] > 10_000
    assert ours["tlb.walks"] == theirs["DLmr"] + theirs["DLmw"]
    assert ours["tlb.l1_misses"] == theirs["D1mr"] + theirs["D1mw"]
    assert (ours["tlb.itlb_misses"], ours["tlb.itlb_walks"]) == (theirs["I1mr"], theirs["ILmr"])
