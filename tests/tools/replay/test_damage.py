"""Whatever is wrong with a trace, the replay says so in one line and gives no counts."""

import gzip
import random

import pytest

from . import reader
from .events import (
    FAR,
    NAMED,
    NEW,
    START,
    WINDOWS,
    Type,
    detailed,
    event,
    guest_miss,
    life,
    miss,
    wild_nested_stream,
    wild_stream,
    window,
)
from .tools import EVERY_MODEL, NESTED, PRECISE

BEGIN, END = life(1, [])


@pytest.fixture
def trace(tools):
    return tools.record(life(1, [miss(1, page) for page in range(5)]))


def test_truncation_at_every_byte(built, trace, tmp_path):
    assert "is empty" in built.refusal(b"")
    for length in range(1, len(trace)):
        (tmp_path / "cut").write_bytes(trace[:length])
        for source in (trace[:length], tmp_path / "cut"):
            assert f"truncated: it stops after {length} bytes" in built.refusal(source)


def test_a_truncated_file_is_refused_before_it_is_replayed(tools, tmp_path):
    (tmp_path / "cut").write_bytes(tools.record([miss(1, 5)])[:-1])
    assert "is not alive" in tools.refusal((tmp_path / "cut").read_bytes())
    assert "the trace is truncated" in tools.refusal(tmp_path / "cut")


def test_a_flipped_bit_in_every_byte(built, trace):
    rng = random.Random(1)
    for position in range(len(trace)):
        spoilt = bytearray(trace)
        spoilt[position] ^= 1 << rng.randrange(8)
        message = built.refusal(bytes(spoilt))
        assert any(word in message for word in ("damaged", "truncated", "newer", "not a tlbtrap"))


def test_chunks_are_valid_in_one_place_only(tools, trace):
    parts = reader.split(trace)
    # Full chunks of one-byte misses, each of which is as good as another.
    padded = parts.events[:-1] + bytes(3 * reader.CHUNK) + parts.events[-1:]
    whole = reader.join(parts._replace(events=padded))
    size = reader.HEADER.size + reader.CHUNK
    second = 16 + reader.HEADER.size + len(parts.config) + size
    assert "checksum" in tools.refusal(whole[:second] + whole[second + size :], "--model", "none")


def test_newer_and_longer_files(tools, trace):
    newer = reader.join(reader.split(trace), version=5)
    assert "version 5 is newer than this tlbtrap's 4; upgrade" in tools.refusal(newer)
    assert "something follows its end" in tools.refusal(trace + trace)


@pytest.mark.parametrize(
    "content",
    [b"\x89PNG\r\n\x1a\n" + bytes(40), b'{"format": "tlbtrap-result"}\n', bytes(3 << 20), b"\n"],
    ids=["png", "json", "zeros", "blank"],
)
def test_foreign_files(tools, content):
    assert "not a tlbtrap trace, nor the output of valgrind" in tools.refusal(content)


def test_files_that_were_changed_in_transit(tools, trace):
    assert "decompress it" in tools.refusal(gzip.compress(trace))
    assert "not a tlbtrap trace" in tools.refusal(trace.replace(b"\n", b"\r\n"))


def test_files_that_cannot_be_read(tools, tmp_path):
    assert "No such file or directory" in tools.refusal(tmp_path / "absent")
    assert "Is a directory" in tools.refusal(tmp_path)


@pytest.mark.parametrize(
    ("events", "complaint"),
    [
        ([], "stop before its processes have ended"),
        ([BEGIN], "stop before its processes have ended"),
        ([BEGIN, BEGIN], "process 1 cannot start here"),
        ([BEGIN, miss(1, 5), END, miss(1, 5)], "process 1 is not alive"),
        ([BEGIN, event(Type.THREAD_END, 1, 0, 9), END], "thread 9 ends without"),
        ([BEGIN, *[event(Type.THREAD_START, 1, 0, 9)] * 2, END], "thread 9 starts twice"),
        ([BEGIN, event(Type.CONTROL, 1, 0, 3), END], "is invalid"),
        ([BEGIN, miss(1, 5, access=4), END], "is invalid"),
        ([BEGIN, event(Type.MISS, 1, 0, 0, 0, 0, 0, 0, 0, 13), END], "is invalid"),
        ([BEGIN, event(Type.REGION, 1, 0, 0, 0, 3), END], "is invalid"),
        ([BEGIN, event(Type.REGION, 1, 0, 0, 0, NEW, NAMED + 1), END], "is invalid"),
        ([BEGIN, window(1, WINDOWS), END], "is invalid"),
        ([BEGIN, window(2, 0), END], "process 2 is not alive"),
    ],
)
def test_events_that_no_run_makes(tools, events, complaint):
    assert complaint in tools.refusal(tools.record(events))


@pytest.mark.parametrize(
    ("part", "content", "complaint"),
    [
        ("config", b"engine psychic\n", "no known engine"),
        ("config", b"engine precise\ntlb broadwell\nmodel future\n", "recorded configuration"),
        ("totals", b"traps 1\0\n", "no text"),
        ("processes", b"[process 2 0 other]\n", "does not list process 1"),
        ("processes", b"[process 1 0 a]\n[process 2 1 b]\n", "never started"),
        ("events", b"\x80\x05\x87\x01\xff", "is invalid"),
        ("events", b"\x80\x05\x87", "is invalid"),
        ("events", b"\x80\x05\x87\x01\x85\x00\x03\x01\x01\x01\x02\x10", "is invalid"),
        ("end", b"more", "bad header"),
    ],
)
def test_parts_that_are_wrong_behind_a_good_checksum(tools, trace, part, content, complaint):
    parts = reader.split(trace)._replace(**{part: content})
    assert complaint in tools.refusal(reader.join(parts))


def with_events(trace, events, version=reader.VERSION):
    return reader.join(reader.split(trace)._replace(events=events), version)


STARTS, ENDS = b"\x80\x05\x87\x01", b"\x88"
# A 4 KiB page at 0, and a window's span and bases.
A_MISS, WINDOW_BODY = b"\x23\x0c\x01\x01", b"\x01" * 4


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b"\x8c\x40" + A_MISS, b"\x8c\xc0" + A_MISS),
        (b"\x8c\x40" + A_MISS, b"\x8c\x40\xa3" + A_MISS[1:]),
        (b"\x8c\x40" + A_MISS, b"\x8c\x40\x8c\x40" + A_MISS),
        (b"\x8b\x3f" + WINDOW_BODY, b"\x8b\x00" + (1 << 32).to_bytes(8, "little") + WINDOW_BODY),
    ],
    ids=["unknown-flag", "detail-of-no-miss", "detail-twice", "index-past-32-bits"],
)
def test_damaged_details_and_windows(tools, trace, good, bad):
    tools.replay(with_events(trace, STARTS + good + ENDS), *EVERY_MODEL)
    assert "is invalid" in tools.refusal(with_events(trace, STARTS + bad + ENDS), *EVERY_MODEL)


NEW_IN_VERSION_2 = pytest.mark.parametrize(
    "new",
    [detailed(miss(1, 5), [1 << 30] * 5, [FAR] * 8, True), window(1, 3, 0, 1 << 30, (4096, 8192))],
    ids=["detail", "window"],
)


@NEW_IN_VERSION_2
def test_a_record_that_is_cut_short_behind_a_good_checksum(tools, new):
    trace = tools.record([BEGIN, new])
    whole = reader.split(trace).events
    for length in range(len(STARTS) + 1, len(whole)):
        message = tools.refusal(with_events(trace, whole[:length]), "--model", "asap")
        assert "is invalid" in message


@NEW_IN_VERSION_2
def test_version_1_has_no_tags_of_version_2(tools, new):
    def recorded(version, *events):
        return reader.join(reader.split(tools.record(life(1, [miss(1, 4), *events]))), version)

    tools.replay(recorded(1))
    tools.replay(recorded(2, new))
    assert "is invalid" in tools.refusal(recorded(1, new))


@pytest.mark.parametrize(
    ("new", "good", "bad"),
    [
        (guest_miss(1, 5), NESTED, PRECISE),
        (miss(1, 5), PRECISE, NESTED),
        (detailed(miss(1, 5), reserved=True), PRECISE, NESTED),
        (window(1, WINDOWS), NESTED, PRECISE),
        (window(1, 2 * WINDOWS - 1), NESTED, PRECISE),
    ],
    ids=["nested", "flat", "flat-with-detail", "first-host-window", "last-host-window"],
)
def test_a_record_must_have_the_dimensions_of_its_trace(tools, new, good, bad):
    tools.replay(tools.record(life(1, [new]), config=good), *EVERY_MODEL)
    assert "is invalid" in tools.refusal(tools.record(life(1, [new]), config=bad), *EVERY_MODEL)


@pytest.mark.parametrize("new", [guest_miss(1, 5), window(1, WINDOWS)], ids=["miss", "window"])
def test_version_2_has_no_second_dimension(tools, new):
    parts = reader.split(tools.record(life(1, [new]), config=NESTED))
    tools.replay(reader.join(parts, 3))
    assert "damaged" in tools.refusal(reader.join(parts, 2))


def halves(guest=12, data=12, table=12, level=0, miss=b"\x8c\x01" + A_MISS + b"\x05"):
    """With these page shifts, of a miss that has only a PL1 entry."""
    zero, flags = b"\x01", 0x60 | 1 << level
    changes = bytes([data]) + zero * 6 + bytes([table]) + zero * 6
    return b"\x8d" + miss + bytes([flags, guest]) + zero * 3 + changes


DAMAGED_HALVES = {
    "guest-shift-0": halves(guest=0),
    "guest-shift": halves(guest=13),
    "data-shift": halves(data=39),
    "table-shift": halves(table=255),
    "path-of-no-entry": halves(level=1),
    "guest-never-given": b"\x8d" + A_MISS + b"\x00",
    "tag-twice": b"\x8d" + halves(),
    "tag-after-detail": b"\x8c\x40" + halves(),
    "tag-on-a-window": b"\x8d\x8b\x01" + WINDOW_BODY,
    "window-past-the-hosts": b"\x8b\x81" + WINDOW_BODY,
}


@pytest.mark.parametrize("damage", DAMAGED_HALVES)
def test_damaged_halves(tools, damage):
    trace = tools.record(life(1, []), config=NESTED)
    good = halves() + halves(21, 0, 30) + halves(30, 21, 0) + b"\x8b\x7f" + WINDOW_BODY
    tools.replay(with_events(trace, STARTS + good + ENDS), "--model", "direct")
    bad = with_events(trace, STARTS + DAMAGED_HALVES[damage] + ENDS)
    assert "is invalid" in tools.refusal(bad, "--model", "direct")


def test_halves_that_are_cut_short_behind_a_good_checksum(tools):
    trace, whole = tools.record([BEGIN], config=NESTED), halves()
    for length in range(1, len(whole)):
        assert "is invalid" in tools.refusal(with_events(trace, STARTS + whole[:length]))


def wild_life(seed, count, stream=wild_stream):
    kinds = (Type.MISS, Type.INVALIDATION, Type.REGION, Type.CONTROL, Type.WINDOW)
    events = [e._replace(process=1) for e in stream(random.Random(seed), count)]
    return life(1, [*(e for e in events if e.type in kinds), event(Type.CONTROL, 1, 0, START)])


@pytest.mark.parametrize("seed", range(3))
def test_any_values_are_safe_to_replay(tools, seed):
    events = wild_life(seed, 3000)
    replay = tools.replay(tools.record(events), "--interval", "0.001")
    assert f"misses {sum(e.type == Type.MISS for e in events)}\n" in replay.report


@pytest.mark.parametrize("seed", range(3))
def test_any_values_are_safe_for_every_model(tools, seed):
    replay = tools.replay(tools.record(wild_life(seed, 3000)), *EVERY_MODEL)
    assert replay.counters["both.walks"] == replay.counters["tlb.walks"]


def test_any_values_are_safe_in_two_dimensions(tools):
    trace = tools.record(wild_life(0, 3000, wild_nested_stream), config=NESTED)
    counters = tools.replay(trace, *EVERY_MODEL).counters
    classes = ("both", "vmm_only", "guest_only", "neither")
    assert sum(counters[f"direct.{name}"] for name in classes) == counters["tlb.walks"]


@pytest.mark.parametrize(
    ("stream", "config"), [(wild_stream, PRECISE), (wild_nested_stream, NESTED)], ids=["1d", "2d"]
)
def test_garbage_behind_a_good_checksum_is_safe(tools, stream, config):
    rng = random.Random(1)
    parts = reader.split(tools.record(wild_life(0, 150, stream), config=config))
    statuses = set()
    for _ in range(60):
        spoilt = bytearray(parts.events)
        for _ in range(rng.choice([1, 1, 20])):
            spoilt[rng.randrange(4, len(spoilt))] = rng.randrange(256)
        done = tools.try_replay(reader.join(parts._replace(events=bytes(spoilt))), *EVERY_MODEL)
        assert done.stderr.count(b"\n") == done.returncode, done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}
