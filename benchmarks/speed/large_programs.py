"""Five of Debian's programs, unmodified, on seeded inputs that take a minute in the VM."""

import random
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from tlbtrap.workloads.real_programs import prose

# Writes any input into the folder, at so many times the full size, and gives the command.
Program = Callable[[Path, float], list[str]]

H2 = "/usr/share/java/h2.jar"
# A multiplier and a prime, which scatter the numbers from 1 up.
SCATTER = "* 2654435761 % 4294967291"


def graph_partitioner(folder: Path, size: float) -> list[str]:
    """Each vertex has a few neighbours that lie near it, and the vertices are in random order."""
    vertices = int(3_000_000 * size)
    chance = np.random.default_rng(1)
    order = chance.permutation(vertices)
    ends = np.repeat(np.arange(vertices), 4)
    others = (ends + chance.integers(1, 2000, len(ends))) % vertices
    ends, others = order[ends], order[others]
    edges = np.unique(np.concatenate([ends * vertices + others, others * vertices + ends]))
    starts = np.searchsorted(edges, np.arange(vertices + 1) * vertices).tolist()
    names = list(map(str, (edges % vertices + 1).tolist()))
    lines = (" ".join(names[start:end]) for start, end in pairwise(starts))
    (folder / "graph").write_text("\n".join([f"{vertices} {len(edges) // 2}", *lines, ""]))
    return ["gpmetis", "-nooutput", "graph", "64"]


def hash_table(_: Path, size: float) -> list[str]:
    keys, updates = int(14_000_000 * size), int(16_000_000 * size)
    counting = f"for (i = 0; i < {updates}; i++) seen[int(rand() * {keys})]++"
    return ["mawk", f"BEGIN {{ srand(1); {counting}; print length(seen) }}"]


def table_and_join(rows: int, row_bytes: int) -> list[str]:
    """SQLite fills a table in memory in scattered order, and then looks up each row."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"
    return [
        *("sqlite3", ":memory:"),
        "CREATE TABLE t(k INTEGER PRIMARY KEY, v);"
        f"{numbers} INSERT INTO t SELECT i {SCATTER}, zeroblob({row_bytes}) FROM n;"
        f"{numbers} SELECT sum(length(v)) FROM n JOIN t ON k = i {SCATTER};",
    ]


def database(_: Path, size: float) -> list[str]:
    return table_and_join(int(1_600_000 * size), 240)


def compressor(folder: Path, size: float) -> list[str]:
    words = prose().split()
    text = " ".join(random.Random(1).choices(words, k=int(5_600_000 * size)))
    (folder / "text").write_text(text)
    options = "--threads=1", "--lzma2=preset=9,nice=16,depth=4", "--stdout"
    return ["xz", *options, "text"]


def jvm(_: Path, size: float) -> list[str]:
    """The H2 database, in memory."""
    rows = int(640_000 * size)
    script = (
        "CREATE TABLE t(k BIGINT PRIMARY KEY, v VARCHAR);"
        f"INSERT INTO t SELECT x {SCATTER}, repeat('v', 200) || x FROM system_range(1, {rows});"
        f"SELECT sum(length(v)) FROM system_range(1, {rows}) JOIN t ON k = x {SCATTER}"
    )
    options = "-Xms1g", "-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", H2
    return ["java", *options, "org.h2.tools.Shell", "-url", "jdbc:h2:mem:", "-sql", script]


PROGRAMS: dict[str, Program] = {
    "gpmetis": graph_partitioner,
    "mawk": hash_table,
    "sqlite3": database,
    "xz": compressor,
    "java": jvm,
}
