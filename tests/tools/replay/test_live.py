"""Replay against the live runs that it stands for."""

import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tlbtrap.build import build_tools
from tlbtrap.results import result
from vcpus import vcpus_apart

from . import reader
from .events import KERNEL, RESET, START, STOP, Type
from .tools import EVERY_MODEL, FROM_DETAIL, Replay, assert_same, counters_of

RING_SIZE = 32 << 20
CROWDED = RING_SIZE // 8
# With rseq, each preemption makes the kernel touch user memory.
MEASURE = "GLIBC_TUNABLES=glibc.pthread.rseq=0 tlbtrap-measure --output out --details details"


@pytest.fixture(scope="session")
def trace_programs(shared_dir):
    folder = Path(tempfile.mkdtemp(dir=shared_dir))
    flags = ["-O2", "-static", "-pthread", "-Wall", "-Werror", "-D_GNU_SOURCE"]
    for name in ("busy", "flood", "islands"):
        source = Path(__file__).parent / f"programs/{name}.c"
        command = ["cc", *flags, f"-I{build_tools()}/include", source, "-o", folder / name]
        subprocess.run(command, check=True)
    return folder


class Live:
    def __init__(self, vm, folder, programs):
        self.vm, self.folder, self.programs = vm, folder, programs
        self.trace = folder / "trace"

    def shell(self, script):
        start = 'cd "$0" || exit; PATH="$1:$PATH"\n'
        command = ["sh", "-c", start + script, self.folder, self.programs]
        with vcpus_apart():
            done = self.vm.run(command, timeout=300)
        assert done.returncode == 0, done.stderr

    def outcome(self, script):
        """Of a script that runs MEASURE."""
        self.shell(script)
        return Replay(*((self.folder / name).read_text() for name in ("out", "details")), "")

    def measure(self, arguments):
        measured = self.outcome(f"{MEASURE} {arguments}")
        assert measured.report.startswith("exit_code 0\n")
        return measured

    def events(self):
        return list(reader.Stream(self.trace.read_bytes()))


@pytest.fixture
def live(vm, shared_dir, trace_programs):
    return Live(vm, Path(tempfile.mkdtemp(dir=shared_dir)), trace_programs)


@pytest.mark.parametrize("threads", ["shared", "private"])
@pytest.mark.parametrize("engine", ["precise", "fast"])
def test_the_live_configuration_gives_the_live_counters(live, tools, engine, threads):
    options = f"--engine {engine} --threads {threads} --tlb broadwell:scale=0.25"
    measured = live.measure(f"{options} --stopped --record trace -- busy")
    assert_same(tools.replay(live.trace), measured)

    assert len(measured.sections("process")) == 4
    for key in ("process.execs", "tlb.walks_2m", "tlb.flushes"):
        assert measured.counters[key], key
    events = live.events()
    own_tlbs = {Type.THREAD_START, Type.THREAD_END}
    absent = {Type.WINDOW, Type.MARK, *(own_tlbs if threads == "shared" else ())}
    assert set(Type) - {e.type for e in events} == absent
    assert {e.fields[0] for e in events if e.type == Type.CONTROL} == {START, STOP, RESET}


ORDERED = "--ordered-tables --paging reserve --tlb broadwell:scale=0.25 --record trace"


@pytest.mark.parametrize("threads", ["shared", "private"])
def test_every_model_gives_its_live_counters(live, tools, threads):
    models = " ".join(EVERY_MODEL)
    measured = live.measure(f"{ORDERED} --threads {threads} {models} --stopped -- busy")
    assert_same(tools.replay(live.trace), measured)
    for key in ("process.children", "process.execs", "tlb.walks_2m", *FROM_DETAIL):
        assert measured.counters[key], key


def test_a_recording_without_models_has_what_every_model_needs(live, tools):
    measured = live.measure(f"{ORDERED} --model none --stopped -- busy")
    counters = tools.replay(live.trace, *EVERY_MODEL).counters
    assert measured.counters.items() <= counters.items()
    for key in FROM_DETAIL:
        assert counters[key], key


def test_a_pipeline_with_random_replacement_and_other_models(live, tools):
    options = "--tlb broadwell:scale=0.0625,l1_policy=random,seed=9 --paging ca"
    models = "--model spot:name=small,entries=8 --model range:entries=2 --model segment:regions=2"
    # Enough processes that their first touches alone are the walks that assert_same() asks for.
    command = "sh -c 'seq 2000 | sort -rn | tac | cut -c-3 | uniq | gzip | gzip -d | wc >/dev/null'"
    measured = live.measure(f"{options} {models} --record trace -- {command}")
    assert_same(tools.replay(live.trace), measured)

    counters = measured.counters
    kinds = Counter(e.fields[7] for e in live.events() if e.type == Type.MISS)
    assert kinds[KERNEL] == counters["tlb.kernel_misses"] > 0
    assert kinds.total() == sum(counters[f"tlb.{k}_misses"] for k in ("l1", "itlb", "kernel"))


@pytest.mark.parametrize("ending", ["kill -TERM $tool", "kill -KILL $pid"], ids=["detach", "kill"])
def test_a_run_that_is_joined_controlled_and_cut_off_from_outside(live, built, ending):
    measured = live.outcome(f"""gups --size 32M --updates 100G & pid=$!
        trap 'kill $pid' EXIT
        {MEASURE} --record trace --pid $pid & tool=$!
        files=/proc/tlbtrap/$pid
        until [ -e $files ]; do kill -0 $tool || exit; sleep 0.1; done
        for action in stop start reset; do
            echo $action >$files/control || exit
            bytes=$(grep ^trace.bytes $files/stats)
            while grep -qx "$bytes" $files/stats; do kill -0 $tool || exit; done
        done
        until grep -q '^tlb.walks .....' $files/stats; do kill -0 $tool || exit; sleep 0.1; done
        {ending}; wait $tool""")
    assert measured.counters["engine.resets"] == 1
    assert_same(built.replay(live.trace), measured)


@pytest.mark.vm
def test_from_tlbtrap_run_to_tlbtrap_replay(trace_programs, tlbtrap, tmp_path):
    """In a VM of its own, from which the trace goes to the host as it does for a user."""
    program = str(trace_programs / "busy")
    run = ["run", "--memory", "1G", "--timeout", "300", "--record", "-o", "run", "--", program]
    subprocess.run([sys.executable, "-m", "tlbtrap", *run], input=b"", cwd=tmp_path, check=True)
    tlbtrap("replay", "run", "-o", "again")
    measured, replayed = (result.load(tmp_path / name) for name in ("run", "again"))
    assert replayed.counters == measured.counters
    assert replayed.details == replace(measured.details, placement=None)
    assert replayed.configuration.command == [program]


ISLANDS = "--stopped --no-aslr -- islands"
OTHER_MODELS = "--model range:entries=3 --model spot:name=s,min_pages=500 --model segment"


def repeatable(counters):
    """The module's own counts depend on its resident level.

    The range table also holds the ranges of start-up, which differ from run to run.
    """
    groups = ("tlb.", "range.", "s.", "segment.")
    keys = {key for key in counters if key.startswith(groups)} - {"range.fill_nodes"}
    return {key: counters[key] for key in keys}


@pytest.mark.parametrize(
    ("engine", "recorded", "wanted"),
    [
        ("precise", "broadwell", "broadwell:l2=512x4"),
        ("precise", "broadwell", "broadwell:l2=0"),
        ("precise", "minimal", "broadwell"),
        ("fast", "broadwell", "broadwell"),
    ],
)
def test_another_configuration_gives_what_its_own_run_gives(live, tools, engine, recorded, wanted):
    live.measure(f"--engine {engine} --tlb {recorded} --model none --record trace {ISLANDS}")
    options = f"--tlb {wanted} {OTHER_MODELS}"
    expected = repeatable(live.measure(f"--engine {engine} {options} {ISLANDS}").counters)
    assert repeatable(tools.replay(live.trace, *options.split()).counters) == expected
    outcomes = ("range.hits", "range.misses", "s.correct", "s.mispredicted", "segment.hits")
    assert all(expected[key] > 50 for key in outcomes)


def lru_misses_of_islands(sets, ways):
    state, held, misses = 1, [[] for _ in range(sets)], 0
    for read in range(30_000):
        state = (state * 6364136223846793005 + 1) % 2**64
        page = (state >> 33) % (48 if read % 2 else 8 * 500)
        pages = held[page % 500 % sets]
        misses += page not in pages
        pages[:] = [page, *(other for other in pages if other != page)][:ways]
    return misses


def test_a_minimal_trace_gives_the_misses_of_lru_l1s(live, tools):
    live.measure(f"--tlb minimal --record trace {ISLANDS}")
    for sets, ways in [(16, 4), (1, 96)]:
        tlb = f"broadwell:l1_4k={sets * ways}x{ways},l1_policy=lru"
        counters = tools.replay(live.trace, "--tlb", tlb).counters
        assert counters["tlb.l1_misses"] == lru_misses_of_islands(sets, ways)


@pytest.mark.parametrize(
    ("command", "least_bytes"),
    [("gups --size 64M --touch scattered --updates 800K", CROWDED), ("flood $file", RING_SIZE)],
    ids=["misses", "more-than-the-ring"],
)
def test_a_slow_reader_holds_the_program_up_and_loses_nothing(live, built, command, least_bytes):
    """The reader takes nothing until the program has had to wait, or has ended."""
    measured = live.outcome(f"""scratch=$(mktemp -dp /run) && trap 'rm -r $scratch' EXIT
        name=$(printf %0240d 0); file=$scratch/$name/$name/$name/$name
        mkdir -p ${{file%/*}} && echo >$file && mkfifo $scratch/pipe || exit
        {MEASURE} --record $scratch/pipe -- sh -c "echo \\$\\$ >$scratch/pid; exec {command}" &
        tool=$!
        exec 3<$scratch/pipe
        until [ -s $scratch/pid ]; do kill -0 $tool || exit; sleep 0.1; done
        stats=/proc/tlbtrap/$(cat $scratch/pid)/stats
        stand_still() {{
            grep -q pipe_write /proc/$tool/wchan && grep -qs ring_wait /proc/[0-9]*/wchan
        }}
        until stand_still || grep -q '^process.finished 1' $stats; do sleep 0.1; done
        cat $stats >held
        cat <&3 >trace; wait $tool""")
    held = counters_of((live.folder / "held").read_text())
    assert (held["process.finished"], held["trace.waits"] > 0) == (0, True)
    # The recorder has taken a chunk of 1 MiB, and a fork is recorded whole.
    assert CROWDED <= held["trace.bytes"] < CROWDED + (1 << 20) + (512 << 10)

    assert measured.report.startswith("exit_code 0\n")
    assert measured.counters["trace.lost_events"] == 0
    events = reader.split(live.trace.read_bytes()).events
    assert len(events) == measured.counters["trace.bytes"] > least_bytes
    assert_same(built.replay(live.trace), measured)
