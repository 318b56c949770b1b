"""tlbtrap-replay on made-up runs that are small enough to count by hand."""

import subprocess

import pytest

from . import reader
from .events import NAMED, NEW, RESET, START, STOP, Type, event, life, miss
from .tools import PRECISE, counters_of

MS = 1_000_000


def misses(process, pages, time=0, **fields):
    return [miss(process, page, time, **fields) for page in pages]


def walks_in(replay, kind):
    return [(name, counters_of(text)["tlb.walks"]) for name, text in replay.sections(kind)]


def test_facts_are_copied_and_all_else_is_recomputed(tools):
    totals = "traps 7\nengine.counting 1\ntlb.walks 999\nold.hits 999\nfootprint.pages 5\n"
    trace = tools.record(life(1, misses(1, range(3))), totals=totals)
    replay = tools.replay(trace, "--model", "range:name=new")
    counters = replay.counters
    assert [key for key in counters if not key.startswith(("tlb.", "new."))] == [
        "traps",
        "engine.counting",
        "footprint.pages",
    ]
    assert (counters["traps"], counters["tlb.walks"], counters["new.misses"]) == (7, 3, 3)

    [(heading, text)] = replay.sections("process")
    assert heading == "process 1 0 a] b"
    assert (counters_of(text)["traps"], counters_of(text)["tlb.walks"]) == (3, 3)
    assert "999" not in replay.report + replay.details
    [(_, config)] = replay.sections("config")
    assert config.startswith("engine precise\nthreads shared\ntlb broadwell:")
    assert config.count("model ") == 1
    assert "name=new" in config


def test_each_process_has_its_own_tlb_even_with_a_reused_id(tools):
    first, second = (life(2, misses(2, range(n)), parent=1) for n in (2, 4))
    replay = tools.replay(tools.record(life(1, [miss(1, 0), *first, *second, miss(1, 0)])))
    assert [walks for _, walks in walks_in(replay, "process")] == [1, 2, 4]
    assert [name for name, _ in replay.sections("profile")] == ["profile 1", *["profile 2"] * 2]
    assert replay.counters["tlb.walks"] == 7


def test_a_thread_has_its_own_tlb_between_its_start_and_its_end(tools):
    def walks(*events):
        return tools.replay(tools.record(life(1, events))).counters["tlb.walks"]

    start, end = (event(type, 1, 0, 8) for type in (Type.THREAD_START, Type.THREAD_END))
    own, shared = miss(1, 5, thread=8), miss(1, 5, thread=9)
    flush = event(Type.INVALIDATION, 1, 0, 0, 1 << 47, 12, 1)
    assert walks(own, shared) == 1
    assert walks(start, own, shared, own, shared) == 2
    assert walks(start, own, shared, flush, own, shared) == 4
    assert walks(start, own, end, own, shared) == 2
    assert walks(start, own, end, start, own) == 2


def test_stop_keeps_the_tlb_warm(tools):
    stop, start = (event(Type.CONTROL, 1, 0, action) for action in (STOP, START))
    events = [stop, *misses(1, range(4)), start, *misses(1, range(6)), stop, miss(1, 9)]
    assert tools.replay(tools.record(life(1, events))).counters["tlb.walks"] == 2


def test_reset_reaches_the_processes_that_have_ended(tools):
    resets = [event(Type.CONTROL, process, 0, RESET) for process in (0, 1)]
    events = [miss(1, 0), *life(2, misses(2, range(4)), parent=1), *resets, miss(1, 1)]
    replay = tools.replay(tools.record(life(1, events)))
    assert [walks for _, walks in walks_in(replay, "process")] == [1, 0]
    assert replay.sections("profile")[1] == ("profile 2", "other_mappings 0\nother_pcs 0\n")
    assert replay.counters["tlb.walks"] == 1


def test_the_profile_names_mappings_and_instructions(tools):
    code = event(Type.REGION, 1, 0, 0x400000, 0x402000, NEW, NAMED, 0x3000, name=b"/bin/a b")
    replay = tools.replay(tools.record(life(1, [code, *misses(1, [0x400, 0x401, 0x402])])))
    assert sorted(replay.sections("profile")[0][1].splitlines()) == [
        "mapping 2 0x400000 0x402000 /bin/a b",
        "other_mappings 1",
        "other_pcs 0",
        "pc 3 0x401000 0x4000 /bin/a b",
    ]


def test_processes_past_the_list_count_in_the_totals(built, tools):
    children = [e for pid in range(2, 4200) for e in life(pid, [miss(pid, 5)], parent=1)]
    replay = built.replay(tools.record(life(1, children)), "--model", "none")
    assert len(replay.sections("process")) == len(replay.sections("profile")) == 4096
    assert replay.counters["tlb.walks"] == 4198


def test_profiles_past_16_mib_shrink(built, tools):
    def child(pid):
        code = event(Type.REGION, pid, 0, 0, 1 << 30, NEW, NAMED, name=b"\1" * 1000)
        return life(pid, [code, *(miss(pid, n, pc=n) for n in range(100))], parent=1)

    trace = tools.record(life(1, [e for pid in range(2, 50) for e in child(pid)]))
    profiles = [text for _, text in built.replay(trace, "--model", "none").sections("profile")]
    assert (16 << 20) - len(profiles[1]) < sum(map(len, profiles)) < (16 << 20) + 1000
    assert profiles[-1] == "other_mappings 100\nother_pcs 100\n"


def test_intervals_follow_the_recorded_clock(tools):
    child = life(2, [miss(2, 0, 11 * MS)], parent=1, start=10 * MS, end=12 * MS)
    # The last miss has the time of an earlier tick.
    events = [*misses(1, [1, 2], 9 * MS), *child, miss(1, 3, 31 * MS), miss(1, 4, 29 * MS)]
    replay = tools.replay(tools.record(life(1, events, end=40 * MS)), "--interval", "0.01")
    expected = [(10, 2), (20, 3), (30, 3), (40, 5)]
    assert walks_in(replay, "interval") == [(f"interval {t * MS}", n) for t, n in expected]


def test_intervals_show_resets(tools):
    resets = [event(Type.CONTROL, process, 15 * MS, RESET) for process in (1, 0)]
    trace = tools.record(life(1, [miss(1, 1), *resets, *misses(1, [2, 3])], end=25 * MS))
    intervals = tools.replay(trace, "--interval", "0.01").sections("interval")
    seen = [(c["engine.resets"], c["tlb.walks"]) for c in (counters_of(t) for _, t in intervals)]
    assert seen == [(0, 1), (1, 2), (1, 2)]


def test_intervals_merge_when_they_are_too_many(built, tools):
    events = [miss(1, n, n * MS) for n in range(10_000)]
    replay = built.replay(tools.record(life(1, events, end=10_000 * MS)), "--interval", "0.001")
    assert walks_in(replay, "interval") == [(f"interval {n * MS}", n) for n in range(4, 10_001, 4)]


def test_a_trace_may_be_larger_than_memory(built, tools, tmp_path):
    # After three misses in step, each zero byte is a miss on the next page.
    parts = reader.split(tools.record(life(1, misses(1, range(3), frame=0))))
    events = parts.events[:-1] + bytes(7 << 20) + parts.events[-1:]
    (tmp_path / "long").write_bytes(reader.join(parts._replace(events=events)))
    limited = ["sh", "-c", 'ulimit -d 6144 && exec "$@"', "sh", built.programs / "tlbtrap-replay"]
    done = subprocess.run([*limited, tmp_path / "long"], capture_output=True, text=True)
    assert counters_of(done.stdout).get("tlb.walks") == (7 << 20) + 3, done.stderr


def recorded_with(tools, engine, tlb, pages=(0, 1, 0, 2, 0, 1)):
    config = PRECISE.replace("precise", engine).replace("broadwell", tlb)
    return tools.record(life(1, misses(1, pages)), config=config)


def test_a_precise_trace_takes_any_l2(tools):
    trace = recorded_with(tools, "precise", "broadwell:l1_4k=1")
    for l2, walks in [("1536x6", 3), ("2", 4), ("0", 6)]:
        counters = tools.replay(trace, "--tlb", f"broadwell:l1_4k=1x1,l2={l2}").counters
        assert (counters["tlb.l1_misses"], counters["tlb.walks"]) == (6, walks)


@pytest.mark.parametrize(
    ("tlb", "l1_misses"),
    [
        ("minimal", 6),
        ("minimal:l1_policy=lru", 6),
        ("broadwell:l1_4k=2", 5),
        ("broadwell:l1_4k=2,l1_policy=lru", 4),
    ],
)
def test_a_minimal_trace_takes_any_l1(tools, tlb, l1_misses):
    trace = recorded_with(tools, "precise", "minimal")
    assert tools.replay(trace, "--tlb", tlb).counters["tlb.l1_misses"] == l1_misses


@pytest.mark.parametrize(
    ("engine", "tlb", "difference", "remedy"),
    [
        ("precise", "broadwell:l1_4k=32x4", "l1_4k is 32x4, not 64x4", "--tlb minimal"),
        ("precise", "broadwell:l1_policy=lru", "l1_policy is lru, not fifo", "--tlb minimal"),
        ("fast", "broadwell:l2=512x4", "l2 is 512x4, not 1536x6", "--engine precise"),
        ("fast", "broadwell:l1_4k=32x4", "it saw no L1", "--engine precise"),
        ("hardware", "broadwell:l2=512x4", "a real TLB", "--engine precise"),
    ],
)
def test_other_geometries_are_refused(tools, engine, tlb, difference, remedy):
    trace = recorded_with(tools, engine, "broadwell", pages=range(4))
    message = tools.refusal(trace, "--tlb", tlb, status=2)
    assert difference in message
    assert remedy in message
    counters = tools.replay(trace, "--tlb", "broadwell", "--model", "spot:name=s").counters
    assert counters["s.unpredicted"] == 4
    assert ("tlb.l1_misses" in counters) == (engine == "precise")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--tlb", "pentium"], "unknown preset 'pentium'"),
        (["--model", "oracle"], "'oracle'"),
        (["--model", ""], "--model takes one"),
        (["--interval", "nan"], "--interval takes seconds"),
        (["--page-size", "2M"], "is for lackey traces"),
        (["--page-size", "8K"], "takes 4K, 2M or 1G"),
        (["another"], "give one trace"),
    ],
)
def test_bad_options(tools, options, complaint):
    assert complaint in tools.refusal(tools.record(life(1, [])), *options, status=2)


def test_the_output_file(tools, tmp_path):
    trace, output = tmp_path / "trace", tmp_path / "output"
    content = tools.record(life(1, [miss(1, 5)]))
    trace.write_bytes(content)
    assert tools.replay(trace, "--output", output).report == ""
    assert output.read_text() == tools.replay(trace).report

    assert "would be overwritten" in tools.refusal(trace, "--output", trace, status=2)
    assert trace.read_bytes() == content
    assert "No space left" in tools.refusal(trace, "--output", "/dev/full")
    tools.refusal(content[:-1], "--output", output)
    assert output.read_text().startswith("error standard input: the trace is truncated")
