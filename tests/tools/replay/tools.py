"""Runs codec.c and tlbtrap-replay, and reads what the latter writes."""

import lzma
import os
import re
import subprocess
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from . import reader
from .events import Type

DATA = Path(__file__).parent / "data"
PRECISE = "engine precise\nthreads shared\ntlb broadwell\nmodel range\nmodel spot\nmodel segment\n"
NESTED = PRECISE.replace("\ntlb", "\ndimensions 2\ntlb")
# Every model, and the two settings with which one needs more of a miss.
EVERY_MODEL = (
    *("--model", "all"),
    *("--model", "spectlb:name=marked,marking=explicit"),
    *("--model", "asap:name=both,clustered=512"),
)
# These stay 0 without the entries and windows, without the marks, and without the lines.
FROM_DETAIL = ("asap.correct", "marked.correct", "both.coalesced")
# A finding of a sanitizer must not look like a refusal.
SANITIZERS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def counters_of(text):
    return {key: int(n) for key, n in re.findall(r"^([a-z][\w.]*) (\d+)$", text, re.MULTILINE)}


def sections_of(details):
    """Each heading, with its lines."""
    parts = re.split(r"^\[(.*)\]\n", details, flags=re.MULTILINE)
    return list(zip(parts[1::2], parts[2::2], strict=True))


class Replay(NamedTuple):
    report: str
    details: str
    notes: str

    @property
    def counters(self):
        return counters_of(f"\n{self.report}".partition("\n\n")[2])

    def sections(self, kind):
        return [(name, text) for name, text in sections_of(self.details) if name.startswith(kind)]

    @property
    def replayable(self):
        """A placement is read from the page tables at the end, and is not in the trace."""
        return [
            (name, text) for name, text in self.sections("") if not name.startswith("placement")
        ]


def assert_same(replay, measured):
    """In the totals, and in the configuration and each process's counters and profile."""
    assert measured.counters["tlb.walks"] > 1000
    assert replay.counters == measured.counters
    assert replay.sections("") == measured.replayable


def assert_keeps(replay, measured, ideal_hits):
    """As assert_same(), but a later release may add counters, and keys to a spec.

    The kernel that made the kept traces judged the ideal segment by wall time, and wrongly.
    """
    assert measured.counters["tlb.walks"] > 1000
    assert replay.counters["segment.ideal_hits"] == ideal_hits
    assert replay.counters["segment.ideal_misses"] == measured.counters["tlb.walks"] - ideal_hits
    measured = Replay(*(re.sub(r"(?m)^segment\.ideal_.*\n", "", text) for text in measured))
    assert measured.counters.items() <= replay.counters.items()
    for (name, new), (old_name, old) in zip(replay.sections(""), measured.replayable, strict=True):
        assert name == old_name
        if name == "config":
            for line, old_line in zip(new.splitlines(), old.splitlines(), strict=True):
                assert set(re.split("[:,]", old_line)) <= set(re.split("[:,]", line))
        elif name.startswith("process"):
            assert set(old.splitlines()) <= set(new.splitlines())
        else:
            assert new == old


def anonymous_walks(measured):
    rows = re.findall(r"(?m)^mapping (\d+) \S+ \S+ \[(?:anonymous|heap|stack)]$", measured.details)
    return sum(map(int, rows))


def kept_traces():
    """Oldest first. A sampled run takes megabytes, so its trace is kept compressed."""
    plain = [path.read_bytes() for path in sorted(DATA.glob("*.trace"))]
    return plain + [lzma.decompress(path.read_bytes()) for path in sorted(DATA.glob("*.trace.xz"))]


def recorded_run(version):
    """What the kernel counted for the trace that is kept of this version."""
    texts = ((DATA / f"v{version}.{kind}").read_text() for kind in ("counters", "details"))
    return Replay(*texts, "")


def read_all_forms(tools, trace):
    """The events, on which both readers agree, of a trace that has every form of a miss."""
    stream = reader.Stream(trace)
    events = list(stream)
    assert tools.printed(trace) == [e.line() for e in events]
    assert reader.join(reader.split(trace), stream.version) == trace
    assert {tag & 3 for tag in stream.miss_tags} == {0, 1, 2, 3}
    assert reduce(or_, stream.miss_tags) == 0x7F
    assert reduce(or_, stream.detail_flags) == (0x7F if stream.version >= 2 else 0)
    return events


class Tools:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder

    def run(self, program, *arguments, **options):
        command = [self.programs / program, *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, env=os.environ | SANITIZERS, timeout=300, **options)

    def try_record(self, events, config=PRECISE, totals="traps 7\n", lost=0, **options):
        """The end lists each process with a fact, and a stale count that must not be copied."""
        starts = [e for e in events if e.type == Type.PROCESS_START][:4096]
        view = [
            f"[process {e.process} {e.fields[0]} a] b]\ntraps 3\ntlb.walks 999\n" for e in starts
        ]
        paths = [self.folder / name for name in ("config", "totals", "processes")]
        for path, text in zip(paths, (config, totals, "".join(view) or "\n"), strict=True):
            path.write_text(text)
        lines = "".join(e.line() for e in events).encode()
        return self.run("codec", "record", *paths, lost, input=lines, **options)

    def record(self, events, **options):
        done = self.try_record(events, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def printed(self, trace):
        done = self.run("codec", "print", input=trace)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().splitlines(keepends=True)

    def try_replay(self, trace, *options):
        """A path is given as one; bytes go through a pipe."""
        options = ["--details", self.folder / "details", *options]
        if isinstance(trace, Path):
            return self.run("tlbtrap-replay", *options, trace)
        return self.run("tlbtrap-replay", *options, "-", input=trace)

    def replay(self, trace, *options):
        done = self.try_replay(trace, *options)
        assert done.returncode == 0, done.stderr
        details = os.fsdecode((self.folder / "details").read_bytes())
        return Replay(os.fsdecode(done.stdout), details, done.stderr.decode())

    def refusal(self, trace, *options, status=1):
        """The one line with which the replay fails, having given no counts."""
        done = self.try_replay(trace, *options)
        assert (done.returncode, done.stdout) == (status, b""), done.stderr
        assert done.stderr.count(b"\n") == 1, done.stderr
        return done.stderr.decode()
