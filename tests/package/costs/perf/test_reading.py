"""perf stat's output in each form and locale, whole and damaged."""

import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlbtrap.build.files import PROJECT
from tlbtrap.costs import perf
from tlbtrap.costs.perf import reading, roles
from tlbtrap.errors import TlbtrapError

from .support import DATA, PERF, fixture, needs_perf, parse, values

SAMPLES = PROJECT.parent / "shared/perf-samples"
TITLE = " Performance counter stats for 'a.out':\n\n"
FOOTER = "\n 1.000000001 seconds time elapsed\n"

EXPECTED = {
    "human.txt": {
        "task-clock": 2417.58,
        "cycles:u": 8_000_000_000,
        "instructions:u": 4_000_000_000,
        "dtlb_load_misses.walk_active:u": 1_500_000_000,
        "dtlb_store_misses.walk_active:u": 500_000_000,
        "dtlb_load_misses.walk_completed:u": 39_876_544,
        "dtlb_store_misses.walk_completed:u": 123_456,
        "branches:u": None,
        "L1-dcache-loads:u": None,
    },
    "intervals.csv": {
        "cpu-clock": 3007.25,
        "cycles": 4_503_112_000,
        "cpu/event=0x08,umask=0x10/u": 1_000_123,
    },
    "repeated.json": {"task-clock": 812.25, "cycles": 2_400_000_000, "dTLB-store-misses": None},
}

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def refusal(text: str) -> str:
    with pytest.raises(TlbtrapError) as caught:
        parse(text)
    return str(caught.value)


def decimal_commas(text: str) -> str:
    """perf prints an interval's time by hand, so that keeps its point."""
    return re.sub(r"(?<=\d)\.(?=\d{2,6}\b)", ",", text)


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(
    "change",
    [
        str,
        str.rstrip,
        lambda text: "\ufeff" + text.lstrip().replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: re.sub(" +", " ", text),
        lambda text: re.sub(" {2,}", "\t", text),
        lambda text: text.replace("GHz", "\x1b[31mGHz\x1b[m"),
        lambda text: (
            f"Run 3\n$ perf stat ./solver\n100 rounds\n7 cycles\n3,4\n{{}}\n{text}$ exit\n"
        ),
    ],
    ids=["same", "stripped", "windows", "blank", "collapsed", "tabs", "colour", "terminal"],
)
def test_each_form_however_it_was_saved(name, change):
    assert values(change(fixture(name))) == EXPECTED[name]


@pytest.mark.parametrize("separator", [",", " ", ":", "\t"])
@pytest.mark.parametrize(
    "output", ["2,5 seconds time elapsed", "1772529302.000000001 5 jobs", "std::map 1  a,,b\t\tc"]
)
def test_a_programs_output_that_looks_like_perfs(separator, output):
    row = "5,,cycles,9,100.00,,".replace(",", separator)
    assert values(f"{output}\n{row}\n{output}\n") == {"cycles": 5}


def test_states_and_running_shares():
    counts = parse(fixture("human.txt")).counts
    assert [count.running for count in counts.values()] == [100, 80, 60, 80, 80, 40, 40, None, None]
    assert counts["branches:u"].state.value == "not counted"
    assert counts["L1-dcache-loads:u"].state.value == "not supported"
    assert counts["task-clock"].unit == "msec"


@pytest.mark.parametrize("name", ["intervals.csv", "repeated.json"])
def test_decimal_commas_among_separating_commas(name):
    text = re.sub(r"\b(50|75)\.00,", "49.75,", fixture(name))
    counts = parse(decimal_commas(text)).counts
    assert (counts, counts["cycles"].running) == (parse(text).counts, 49.75)


@pytest.mark.parametrize("separator", [";", "\t", "|", " ", ":", "::", " | ", "@@@", "<>", "\x1f"])
def test_any_separator(separator):
    table = [
        ["12.50", "msec", "task-clock", "1.25%", "12500000", "100.00", "0.9", "CPUs utilized"],
        ["900", "", "cycles:u", "0.10%", "6250000", "50.00", "", ""],
        ["", "", "", "", "0.31", "stalled cycles per insn"],
        ["<not counted>", "", "cpu/event=8,umask=1/", "0.00%", "0", "0.00", "", ""],
    ]
    counts = parse("".join(separator.join(row) + "\n" for row in table)).counts
    assert {name: (count.value, count.running) for name, count in counts.items()} == {
        "task-clock": (12.5, 100),
        "cycles:u": (900, 50),
        "cpu/event=8,umask=1/": (None, None),
    }


@pytest.mark.parametrize("name", ["intervals.csv", "counters-v1.csv"])
def test_a_spreadsheets_quotes_and_padding(name):
    saved = io.StringIO()
    table = [[*row, *[""] * 10][:10] for row in csv.reader(io.StringIO(fixture(name)))]
    csv.writer(saved, quoting=csv.QUOTE_ALL).writerows(table)
    assert parse(saved.getvalue().replace('"100.00"', "100")) == parse(fixture(name))


def test_json_that_was_laid_out_again():
    objects = [json.loads(line) for line in fixture("repeated.json").splitlines()]
    assert values(json.dumps(objects, indent=2)) == EXPECTED["repeated.json"]


# The group mark, the decimal mark, and the sizes of the last group and of the others.
LOCALES = [
    *((mark, ".", 3, 3) for mark in ("", ",", "'", "\u2019")),
    *((mark, ",", 3, 3) for mark in (".", " ", "\u00a0", "\u202f")),
    ("\u066c", "\u066b", 3, 3),
    (",", ".", 3, 2),
    (",", ".", 4, 4),
]


@quick
@given(st.integers(0, 2**64), st.integers(0, 10**7), st.sampled_from(LOCALES), st.booleans())
def test_any_locale(count, milliseconds, locale, with_footer):
    mark, point, last, other = locale

    def grouped(number):
        return re.sub(rf"(?<=\d)(?=(\d{{{other}}})*\d{{{last}}}$)", mark, str(number))

    text = f"{TITLE}S0 2 {grouped(count)}  cycles\nS0 2 {grouped(milliseconds)}{point}25 msec t\n"
    text += FOOTER.replace(".", point) * with_footer
    assert values(text) == {"cycles": count, "t": milliseconds + 0.25}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"{TITLE} 1.234567 task-clock (msec)  # 0.5 CPUs\n 9,000 cycles  [49.90%]\n{FOOTER}",
            {"task-clock": 1.234567, "cycles": 9000},
        ),
        (f"{TITLE} 9000  cycles  # 1.0 M/sec  (scaled from 50.00%)\n{FOOTER}", {"cycles": 9000}),
        (
            "9000,cycles\n17,dcycles\n<not counted>,r08\n",
            {"cycles": 9000, "dcycles": 17, "r08": None},
        ),
        ("9000;;cycles;0.50%\n2.5;Joules;power/pkg/;0.10%\n", {"cycles": 9000, "power/pkg/": 2.5}),
        (
            "  9,000  CPU_CLK_UNHALTED.THREAD\n  17  dcycles\n",
            {"CPU_CLK_UNHALTED.THREAD": 9000, "dcycles": 17},
        ),
        (f"{TITLE} Web Content-71  5  cycles\n kworker/0:1-9  6  cycles\n{FOOTER}", {"cycles": 11}),
        ("a,b-71,5,,cycles,9,100.00,,\nc-72,6,,cycles,9,100.00,,\n", {"cycles": 11}),
        (f"{TITLE}S0-D0-C0  2  100  cycles\nS0-D0-C1  2  200  cycles\n{FOOTER}", {"cycles": 300}),
        ("N0,8,100,,cycles,9,100.00,,\nN1,8,200,,cycles,9,100.00,,\n", {"cycles": 300}),
        (f"{TITLE} 5      cycles  /a\n 6      cycles  /b\n{FOOTER}", {"cycles": 11}),
        (
            "S0,2,5,,cycles,9,100.00,,\nS0,2,,9,100.00,,,,TopdownL1\nS0,2,,,,,20.1,%  bad\n",
            {"cycles": 5},
        ),
        ("5,,cycles,web,0.10%,9,100.00,,\n", {"cycles": 5}),
        (
            f"{TITLE} 5 lines cas [imc_0]\n 6  sched:sched_switch\n{FOOTER}",
            {"cas [imc_0]": 5, "sched:sched_switch": 6},
        ),
        (
            "5,,cpu_core/cycles:u/,9,50.00,,\n6,,cpu_atom/cycles/u,9,50.00,,\n",
            {"cpu_core/cycles:u/": 5, "cpu_atom/cycles/u": 6},
        ),
    ],
)
def test_other_layouts(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    ("title", "command"),
    [
        ("'./a 'b' c' (5 runs):", "./a 'b' c"),
        ("'sh -c x=1\n5 cycles\ny':", "sh -c x=1\n5 cycles\ny"),
        ("'system wide':", None),
        ("'CPU(s) 0-3':", None),
        ("process id '71':", None),
    ],
)
def test_the_command_in_the_title(title, command):
    file = parse(f" Performance counter stats for {title}\n\n 9 cycles\n{FOOTER}")
    assert (file.command, file.configuration, file.counts["cycles"].value) == (command, None, 9)


def test_version_1_of_our_own_file():
    file = perf.read(DATA / "counters-v1.csv")
    assert (file.command, file.configuration) == ("sh -c ': \"50%,\nor so\"'", "4K")
    assert perf.quantities(file).values["walk_cycles"] == 2_000_000


@pytest.mark.parametrize("summary", ["summary,", ""])
def test_a_summary_is_not_counted_again(summary):
    intervals = "1.000000001,50,,cycles,9,100.00,,\n2.000000001,60,,cycles,9,100.00,,\n"
    file = parse(f"{intervals}{summary}110,,cycles,18,100.00,,\n")
    assert (file.counts["cycles"].value, file.warnings) == (110, [])


@pytest.mark.parametrize(
    ("text", "count", "warning"),
    [
        ("1.000000001 50 cycles\n" + TITLE + " 900 cycles\n" + FOOTER, 50, "not those of the"),
        (f"{TITLE} 5 cycles (20.00%)\n 6 cycles (80.00%)\n{FOOTER}", 6, "more than once"),
        ("1.000000001 5 cycles\n2.000000001 <not counted> cycles (0.00%)\n", 5, "too low"),
        ("1.000000001 5 cycles\n1.000000001 1 r08\n2.000000001 7 cycles\n", 5, "last interval"),
        ("5,,cycles,9,100.00,,\n17,,instructions,91", 5, "line 2 is cut short"),
        (f"{TITLE} 5 cycles\n 17 dtlb_lo", 5, "line 4 is cut short"),
        (f"{TITLE} 5 cycles\n", 5, "elapsed time is absent"),
        ("1.23457E+11,,cycles,9,100,,\n", 123_457_000_000, "lost digits"),
        ("5,,cycles,/,9,100.00,,\n1,,cycles,/a,9,100.00,,\n", 6, "cgroups are added"),
        ("5 cycles\n1x2 instructions\n", 5, "line 2 names an event"),
    ],
)
def test_doubtful_files_are_warned_of(text, count, warning):
    file = parse(text)
    assert file.counts["cycles"].value == count
    assert any(warning in text for text in file.warnings), file.warnings


@pytest.mark.parametrize("name", [*EXPECTED, "counters-v1.csv"])
def test_two_runs_are_refused(name):
    text = fixture(name)
    assert f"line {text.count(chr(10)) + 1}: a second run" in refusal(text + text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no counts of perf stat found"),
        ("100 rounds\n3,four\n", "no counts of perf stat found"),
        ("PERFILE2\0\0", "perf.data"),
        (f"{TITLE} 1.234 cycles\n{FOOTER}", "line 3: '1.234' is ambiguous, as '.' is this file's"),
        (f"{TITLE} 1,23,4 cycles\n{FOOTER}", "line 3: '1,23,4' is not a number"),
        (f"{TITLE} 1,2x4 cycles\n{FOOTER}", "line 3: '1,2x4 cycles' is not a whole row"),
        ("5,,cycles,9,100.00,,\n-6,,r08,9,100.00,,\n", "line 2: '-6,,r08,9,100.00,,' is not"),
        ("6,,r08,9,n/a,,\n5,,cycles,9,100.00,,\n", "line 1: '6,,r08,9,n/a,,' is not"),
        ("1.000000001 5 cycles\n1.000000001 6?7 r08\n", "line 2: '1.000000001 6?7 r08' is not"),
        ("5,,cycles,9,100.00,,\n6.25,ms?,t,9,100.00,,\n", "line 2: '6.25,ms?,t,9,100.00,,' is not"),
        ('{"counter-value" : "nan", "event" : "cycles"}\n', "line 1: "),
        (f"{TITLE} 5 cycles\n{FOOTER}6,,r08,9,100.00,,\n", "line 6: a second run"),
        ("5,,cycles,9,100.00,,\n6;;r08;9;100.00;;\n", "line 2: a second run"),
        (
            "# tlbtrap counters-format: 2\n5,,cycles,9,100.00,,\n",
            "line 1: this is format version 2",
        ),
        ("# tlbtrap configuration: 8K\n5,,cycles,9,100.00,,\n", "'8K' is not a configuration"),
    ],
)
def test_refusals_name_the_file_and_the_cause(text, reason):
    message = refusal(text)
    assert message.startswith("perf.txt: ")
    assert reason in message


def test_the_size_limit():
    with pytest.raises(TlbtrapError, match=f"limit of {reading.MAX_BYTES >> 20} MiB"):
        perf.read(Path("/dev/zero"))


@pytest.mark.parametrize("name", ["human.txt", "repeated.json", "counters-v1.csv"])
def test_a_file_cut_anywhere_gives_no_wrong_count(name):
    text = fixture(name)
    whole = values(text)
    for length in range(0, len(text), 3):
        try:
            file = parse(text[:length])
        except TlbtrapError:
            continue
        for event, count in file.counts.items():
            assert whole[event] == count.value if event in whole else file.warnings


@quick
@given(st.sampled_from([*EXPECTED, "counters-v1.csv"]), st.data())
def test_damage_gives_counts_or_a_message(name, data):
    content = bytearray((DATA / name).read_bytes())
    for _ in range(3):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + 2] = data.draw(
            st.sampled_from([b"", b"\xff", *b", . 9 \n / : {".split(b" ")])
        )
    try:
        found = roles.examine(reading.parse(bytes(content), "perf.txt"), {})
    except TlbtrapError as error:
        assert str(error).startswith("perf.txt: ") and str(error).isprintable()
    else:
        assert {*found.values, *found.missing} == set(perf.ROLES)


@needs_perf
@pytest.mark.parametrize("form", [[], ["-x,"], ["-x", "\t"], ["-j"]])
@pytest.mark.parametrize("mode", [["-r2"], ["-I10", "--summary"]])
def test_what_the_real_perf_prints(form, mode, tmp_path):
    """Two names for one event have to agree, and the intervals with their summary."""
    events = "task-clock:u,faults:u,software/config=2,period=1/u"
    command = [PERF, "stat", *form, *mode, "-o", tmp_path / "out", "-e", events, "sleep", "0.03"]
    subprocess.run(command, check=True, env=os.environ | {"LC_ALL": "C"})
    file = perf.read(tmp_path / "out")
    assert list(file.counts) == ["task-clock:u", "faults:u", "software/config=2,period=1/u"]
    _, faults, again = (count.value for count in file.counts.values())
    assert 20 < faults == again < 500
    assert file.warnings == []


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="other people's files, kept outside the project")
def test_published_outputs():
    with (SAMPLES / "index.tsv").open() as index:
        samples = list(csv.DictReader(index, delimiter="\t"))
    assert samples
    for sample in samples:
        counts = perf.read(SAMPLES / sample["file"]).counts
        for name, value in (pair.rsplit("=", 1) for pair in sample["values"].split(";")):
            assert counts[name].value == (None if value.startswith("NOT_") else float(value))
