"""The details: reading the C tools' text, and fitting it into result.json with no count lost."""

import os
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlbtrap import details
from tlbtrap.details import Details, Interval, Mapping, Pc, Process
from tlbtrap.errors import TlbtrapError
from tlbtrap.results import details_json, result
from tools.support import assert_adds_up, sample_result

TEXT = r"""[config]
engine fast
tlb broadwell:l2=8x2
model range:name=a
model spot:name=b
[interval 1000]
tlb.walks 10
segment.ideal_hits 8
engine.counting 1
[interval 2500]
tlb.walks 35
segment.ideal_hits 5
footprint.pages 7
process.finished 1
[process 40 0 a b] \134\012]
tlb.walks 30
[process 41 40 ]
tlb.walks 5
[later 1]
something new
[profile 40]
mapping 28 0x1000 0x3000 /two  words\011
pc 29 0x401005 0x1005 /bin/x (deleted)
other_mappings 2
other_pcs 1
[profile 41]
other_mappings 5
other_pcs 5
"""


def test_every_section_is_read():
    parsed = details.parse(TEXT)
    assert parsed.config == {"engine": "fast", "tlb": "broadwell:l2=8x2"}
    assert parsed.models == ["range:name=a", "spot:name=b"]
    assert parsed == Details(
        processes=[
            Process(40, 0, "a b] \\\n", {"tlb.walks": 30}),
            Process(41, 40, "", {"tlb.walks": 5}),
        ],
        intervals=[
            Interval(0, 1000, {"tlb.walks": 10, "segment.ideal_hits": 8}),
            Interval(1000, 2500, {"tlb.walks": 25, "segment.ideal_hits": -3}),
        ],
        mappings=[Mapping(40, 28, 0x1000, 0x3000, "/two  words\t")],
        other_mappings=7,
        pcs=[Pc(40, 29, 0x401005, 0x1005, "/bin/x (deleted)")],
        other_pcs=6,
    )


@settings(derandomize=True)
@given(st.binary())
def test_any_name_survives(name):
    escaped = b"".join(b"\\%03o" % b if b < 32 or b in b"\\\x7f" else bytes([b]) for b in name)
    parsed = details.parse(
        os.fsdecode(b"[process 1 0 %s]\n[profile 1]\npc 1 2 3 %s\n" % (escaped, escaped))
    )
    assert [os.fsencode(row.name) for row in parsed.processes + parsed.pcs] == [name, name]


@pytest.mark.parametrize("walks", [4, 400])
def test_a_reset_drops_the_intervals_before_it(walks):
    text = f"[interval 1]\ntlb.walks 9\n[interval 2]\ntlb.walks {walks}\nengine.resets 1\n"
    (interval,) = details.parse(text).intervals
    assert (interval.start_ns, interval.counters["tlb.walks"]) == (1, walks)


@pytest.mark.parametrize("key", ["tlb.walks", "tlb.l1_misses"])
def test_intervals_whose_estimates_were_revised_are_joined_and_none_is_lost(key):
    totals = 5, 10, 50, 90, 20, 100
    text = "".join(f"[interval {end}]\n{key} {total}\n" for end, total in enumerate(totals, 1))
    rows = [(row.start_ns, row.end_ns, row.counters[key]) for row in details.parse(text).intervals]
    assert rows == [(0, 1, 5), (1, 2, 5), (2, 5, 10), (5, 6, 80)]


@pytest.mark.parametrize("text", ["[interval x]\n", "[process 1]\n", "[profile 1]\npc 1 2\n"])
def test_garbled_text_is_one_error(text):
    with pytest.raises(TlbtrapError, match="garbled"):
        details.parse(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("exit_code 3\n\ntraps 5\n", ({"exit_code": "3"}, {"traps": 5})),
        ("\ntraps 5\n", ({}, {"traps": 5})),
        ("error it broke\n", ({"error": "it broke"}, {})),
    ],
)
def test_output_files(text, expected):
    assert details.parse_report(text) == expected


def run_of(weights, unlisted=0, name="/nonexistent", keys=("tlb.walks",)):
    """A result with a row of each weight in each table, and walks that only the totals have."""
    rows = list(enumerate(weights))
    tables = Details(
        processes=[Process(n, 0, "p", dict.fromkeys(keys, w)) for n, w in rows],
        intervals=[
            Interval(n, n + 1, dict.fromkeys(keys, w)) for n, w in enumerate([*weights, unlisted])
        ],
        mappings=[Mapping(n, w, 0, 4096, name) for n, w in rows],
        pcs=[Pc(n, w, 0, 0, name) for n, w in rows],
    )
    totals = dict.fromkeys(keys, sum(weights) + unlisted)
    tables.intervals[-1].counters["process.unlisted"] = totals["process.unlisted"] = min(
        unlisted, 1
    )
    return replace(sample_result(), counters=totals, details=tables)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 10**12), min_size=1), st.integers(0, 2), st.integers(0, 4000))
def test_trimmed_tables_keep_their_sums_and_their_heaviest_rows(weights, unlisted, room):
    whole = run_of(weights, unlisted)
    fitted = details_json.fit(whole.details, whole.counters, room)
    assert_adds_up(replace(whole, details=fitted))
    kept = sorted((pc.walks for pc in fitted.pcs), reverse=True)
    assert kept == sorted(weights, reverse=True)[: len(kept)]
    assert details_json.fit(fitted, whole.counters, room) == fitted


@pytest.mark.parametrize("argument_bytes", [0, 2 << 20])
def test_a_huge_run_is_saved_within_the_limit(tmp_path, argument_bytes):
    keys = ["tlb.walks", *(f"{'long' * 40}.counter{n}" for n in range(30))]
    huge = run_of(range(1, 1201), name="/" + "\udcff" * 1000, keys=keys)
    command = ["\udcff" * argument_bytes]  # six bytes each, in JSON
    huge = replace(huge, configuration=replace(huge.configuration, command=command))
    assert len(huge.to_json()) > result.MAX_BYTES

    result.save(huge, tmp_path)
    saved = result.load(tmp_path)
    assert_adds_up(saved)
    assert all(0 < len(getattr(saved.details, table)) < 1200 for table in details_json.TABLES)


def test_many_small_intervals_are_joined():
    whole = run_of([1] * 2999)
    intervals = details_json.fit(whole.details, whole.counters, result.MAX_BYTES).intervals
    assert [(i.start_ns, i.end_ns) for i in intervals] == [(n, n + 4) for n in range(0, 3000, 4)]
