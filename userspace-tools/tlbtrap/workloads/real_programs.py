"""Three unmodified programs, and seeded inputs that give each over 200,000 page walks."""

import itertools
import random
import string
from collections.abc import Callable
from typing import NamedTuple

from tlbtrap.host.programs import UNPACKED

SAMPLES = 4000
FEATURES_PER_SAMPLE = 30
# The weight vector takes 10 MB, and the default TLB reaches 6 MiB with 4 KiB pages.
FEATURES = 1_250_000

VOCABULARY = 50_000
PROSE_LINES = 7000
WORDS_PER_LINE = 10

DIGEST_LINES = 250_000


def sparse_samples() -> str:
    """A two-class data set in LIBSVM's format, with its features spread evenly."""
    generator = random.Random(1)
    lines = []
    for _ in range(SAMPLES):
        features = sorted(generator.sample(range(1, FEATURES + 1), FEATURES_PER_SAMPLE))
        label = 1 if sum(feature % 2 for feature in features) * 2 > len(features) else -1
        values = " ".join(f"{feature}:{generator.random():.3f}" for feature in features)
        lines.append(f"{label} {values}\n")
    return "".join(lines)


def prose() -> str:
    """Made-up words, with the frequencies of a natural language (Zipf's law)."""
    generator = random.Random(1)
    words = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 10)))
        for _ in range(VOCABULARY)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    return "".join(
        " ".join(generator.choices(words, cum_weights=weights, k=WORDS_PER_LINE)) + "\n"
        for _ in range(PROSE_LINES)
    )


def digests() -> str:
    """Lines that look like SHA-256 sums."""
    return random.Random(1).randbytes(DIGEST_LINES * 32).hex("\n", 32) + "\n"


class Program(NamedTuple):
    command: tuple[str, ...]  # takes its input's path last, and writes its result to stdout
    make_input: Callable[[], str]

    @property
    def name(self) -> str:
        return self.command[0]


# The options keep each from sizing its threads or its buffers by the machine.
PROGRAMS = (
    Program(("xz", "--threads=1", "--stdout"), prose),
    Program(("liblinear-train", "-q", "-v", "2"), sparse_samples),
    Program(("sort", "--parallel=1", "--buffer-size=64M"), digests),
)

# glibc picks its string functions by the CPU, and valgrind, QEMU and the host each show another.
# This leaves the SSE2 ones, which all have.
_CPU_FEATURES = ("AVX", "AVX2", "AVX512F", "AVX512VL", "AVX_Fast_Unaligned_Load", "ERMS", "FSRM")
# The servers are in the last folder, unless the user has installed them.
_PATH = f"/run/tlbtrap/bin:/usr/local/bin:/usr/bin:/bin:{UNPACKED / 'bin'}"
SAME_ENVIRONMENT = (
    *("env", "-i", f"PATH={_PATH}", "LC_ALL=C"),
    "GLIBC_TUNABLES=glibc.cpu.hwcaps=" + ",".join(f"-{name}" for name in _CPU_FEATURES),
)
