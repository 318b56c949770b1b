"""Uses cachegrind as a TLB simulator: with 4 KiB lines, its caches are TLBs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.units import PAGE_BYTES

# The geometry of the `broadwell` TLB preset.
GEOMETRY = ("--D1=262144,4,4096", "--I1=524288,8,4096", "--LL=6291456,6,4096")


class Counts(NamedTuple):
    instructions: int
    accesses: int  # this field and those below count data accesses only
    l1_misses: int
    walks: int


def geometry_of(tlb: str) -> list[str]:
    """Returns cachegrind's options for `tlb`, a spec with every parameter spelt out."""
    levels = dict(pair.split("=") for pair in tlb.partition(":")[2].split(","))
    options = []
    for cache, key in (("D1", "l1_4k"), ("I1", "itlb_4k"), ("LL", "l2")):
        entries, _, ways = levels[key].partition("x")
        sets = int(entries) // int(ways or entries) if entries.isdigit() and int(entries) else 0
        if sets.bit_count() != 1:
            raise TlbtrapError(
                f"cachegrind needs a power of two of sets: not {key}={levels[key]}", 2
            )
        options.append(f"--{cache}={int(entries) * PAGE_BYTES},{ways or entries},{PAGE_BYTES}")
    return options


def prefix(output: Path, geometry: Sequence[str] = GEOMETRY) -> list[str]:
    """Returns the words that go before a command to run it under cachegrind."""
    tool = ["valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=yes"]
    return [*tool, *geometry, f"--cachegrind-out-file={output}"]


def parse(output: str) -> Counts:
    fields = dict(line.partition(": ")[::2] for line in output.splitlines())
    total = dict(zip(fields["events"].split(), map(int, fields["summary"].split()), strict=True))
    return Counts(
        instructions=total["Ir"],
        accesses=total["Dr"] + total["Dw"],
        l1_misses=total["D1mr"] + total["D1mw"],
        walks=total["DLmr"] + total["DLmw"],
    )
