"""Any name of a thread or a cgroup, any margin, and the lines that are left out."""

import pytest

from tlbtrap.costs.perf import reading
from tlbtrap.errors import TlbtrapError

from .printing import FORMS, Row, printed, with_margin
from .support import fixture, parse, values

WALKS = "dtlb_load_misses.walk_active"
THREADS = [
    *("GC Thread#0", "G1 Conc#0", "worker #3", "#1", "pool (1)", "io[0]", "rx [2]", "a{b}", "{x}"),
    *('say "hi"', "it's", "a,b;c", "7z", "1234", "12 ms", "", "http-nio-8080-e", "x-1 2", "CPU0"),
    *("S0", "( +- 1%)", "a\\b", "cycles", "wörker", "kworker/u16:3-events_freezable_power_"),
]
CGROUPS = [
    *("4f9c01ab77de", "123456", "0", "1.slice", "docker/4f9c", "user@1000.service", "a#b"),
    *("-.slice", ".hidden", "kubepods:cri:9a", r"machine-qemu\x2d1\x2dvm.scope", "ab" * 140),
]
MARGINS = [
    *("> ", ">", ">> ", "> > ", " > ", "&gt; ", "JD> ", "| ", ": ", "# ", "// ", " * ", "+", "- "),
    *("0: ", "[1,0]<stderr>:", "[{n:5}.000100] ", "2026-03-02T10:00:{n:02}.1234567Z ", "{n:6}\t"),
    *("bench_1  | ", "out/4k.txt:", "out/4k.txt:{n}:", "> # ", "0: [x] "),
]


def sound(form: str, second: int | None = None) -> str:
    return printed(form, [Row("cycles", 50_000, second=second), Row(WALKS, 8_000, second=second)])


def check_two_places(text: str) -> None:
    file = parse(text)
    counts = {name: (count.value, count.running) for name, count in file.counts.items()}
    assert counts == {"cycles": (30_000, 75), WALKS: (3_000, 75)}, text
    assert [warning for warning in file.warnings if "cgroups are added" not in warning] == []


@pytest.mark.parametrize("second", [None, 1])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["thread", "cgroup"])
def test_any_name(kind, form, second):
    for name in THREADS if kind == "thread" else CGROUPS:
        places = (f"{name}-5204", "java-5200") if kind == "thread" else (name, f"{name}1")
        rows = [
            Row(event, count * share, second=second, **{kind: place})
            for event, count in (("cycles", 10_000), (WALKS, 1_000))
            for share, place in enumerate(places, start=1)
        ]
        check_two_places(printed(form, rows))


@pytest.mark.parametrize("second", [None, 1])
@pytest.mark.parametrize("form", FORMS)
def test_any_margin(form, second):
    text = sound(form, second)
    for margin in MARGINS:
        quoted = f"On Monday you wrote:\n{with_margin(margin, text)}\nThanks\n"
        assert parse(quoted) == parse(text), margin


@pytest.mark.parametrize("name", ["human.txt", "counters-v1.csv", "repeated.json"])
@pytest.mark.parametrize("margin", ["> ", "# ", "[{n:5}.000100] "])
def test_a_margin_keeps_the_command_the_label_and_the_running_shares(name, margin):
    assert parse(with_margin(margin, fixture(name))) == parse(fixture(name))


def test_the_title_shows_a_margin_of_any_kind():
    text = fixture("human.txt")
    assert parse(with_margin("Mar  2 10:00:{n:02} node7 sh[812]: ", text)) == parse(text)


def test_a_thread_whose_name_looks_like_a_comment():
    for form, second in (("human", None), ("human", 1), (",", 1), ("json", None)):
        rows = [Row("cycles", 5, name, second=second) for name in ("a-1", "# b-2")]
        assert values(printed(form, rows)) == {"cycles": 10}


def test_markdown_and_powershell():
    text = fixture("human.txt")
    ticked = "".join(
        f"`{line}`\n" if line[:2] == "  " else f"{line}\n" for line in text.split("\n")
    )
    assert values(ticked) == values(f"```text\n{text}```\n") == values(text)
    assert reading.parse(text.encode("utf-16"), "perf.txt") == parse(text)


def test_a_quoted_run_beside_a_new_one_is_refused():
    with pytest.raises(TlbtrapError, match="a second run"):
        parse(with_margin("> ", sound("human")) + sound("human"))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "stray",
    [
        "# 7,000 instructions",
        '# {"counter-value" : "7000", "event" : "my_alias"}',
        "# 7,000 my_alias",
        '{"metric-value" : "1.0",   7,000   instructions',
        "instructions: 7,000",
        "7,000 of my own events",
        "7,000 instructions" + " x" * 600,
        '{"counter-valve" : "7000", "event" : "instructions"}',
    ],
)
def test_a_count_among_the_rows_is_never_dropped_in_silence(form, stray):
    lines = sound(form).split("\n")
    at = next(index for index, line in enumerate(lines) if WALKS in line)
    try:
        said = parse("\n".join([*lines[:at], stray, *lines[at:]])).warnings
    except TlbtrapError as error:
        said = [str(error)]
    assert len(said) == 1 and f"line {at + 1}" in said[0]


@pytest.mark.parametrize("form", FORMS)
def test_counts_around_the_rows_are_all_named(form):
    file = parse("7,000 instructions\n" * 6 + sound(form))
    assert list(file.counts) == ["cycles", WALKS]
    assert [warning[:6] for warning in file.warnings[:3]] == ["line 1", "line 2", "line 3"]
    assert file.warnings[3:] == ["so are 3 more, from line 4 to line 6"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (sound("human").replace(f"  {WALKS}", f"\n{WALKS}"), "line 5: '8,000' is not a whole row"),
        (sound("human").replace("   8,000", "?! 8,000"), "line 5: '?! 8,000 "),
        (with_margin("?! ", sound(",")), "line 1: '?! 50000,,cycles,"),
        (sound("json").replace("{", "", 1), "line 1: "),
        (sound("human").replace("%)\n", "%)", 1), "line 4: this line holds several counts"),
        (sound(",").replace("\n", " ", 1), "line 1: this line holds several counts"),
    ],
    ids=["wrapped", "junk", "unknown margin", "no brace", "joined", "joined csv"],
)
def test_a_row_that_cannot_be_read_is_shown(text, reason):
    with pytest.raises(TlbtrapError) as caught:
        parse(text)
    assert reason in str(caught.value)


@pytest.mark.parametrize("name", ["human.txt", "intervals.csv", "repeated.json"])
def test_perfs_other_lines_and_a_programs_get_no_warning(name):
    text = f"$ perf stat -r 5 -e cycles ./solver 12\nsolved 12 of 12\n{fixture(name)}"
    text = text.replace(
        "   <not supported>",
        "     TopdownL1   #  20.1 %  tma_backend_bound\n"
        "   #  120 cycles / transaction\n   #  100.00 l2_dtlb_misses\n"
        "   # Table of individual measurements:\n   2.42 (-0.01) #\n   <not supported>",
    )
    assert parse(text).warnings == []


def test_an_unclosed_object_does_not_hide_the_next_line():
    text = '{"counter-value" : "5", "event" : "cycles"\n7 instructions "a" : 1}\n'
    assert "line 2 names an event" in parse(text).warnings[0]


def test_events_of_different_cgroups_are_warned_of():
    rows = [Row("cycles", 5, cgroup="a"), Row(WALKS, 1, cgroup="b")]
    assert parse(printed(",", rows)).warnings == [
        f"{WALKS} and cycles were counted in different cgroups"
    ]
