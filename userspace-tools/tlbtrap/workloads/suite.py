"""The catalogue of workloads: what to run in the VM for a name, a footprint and a seed.

docs/experiments.md describes each, and how it differs from the program that it stands in for.
"""

import random
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tlbtrap.errors import TlbtrapError

MIB = 1 << 20
PAGE_BYTES = 4096
MAX_SIZE = 1 << 46
# Neither server's usual port, so that no real one is loaded by mistake.
DEFAULT_PORT = 7411

WEIGHT_BYTES = 8
# liblinear numbers its features with an int.
MAX_FEATURES = 2**31 - 2
MIN_SAMPLES = 2
NOISE_FEATURES_PER_SAMPLE = 30
MISLABELLED_SHARE = 0.1

Command = tuple[str, ...]


class Server(NamedTuple):
    """For `tlbtrap run --warmup WARMUP --driver DRIVER -- COMMAND`."""

    command: Command
    warmup: str
    driver: str


@dataclass(frozen=True)
class Plan:
    # Runs to its end and prints its answer. The process that it starts as holds the footprint.
    command: Command
    # Names and contents of the files that it reads from its working directory.
    inputs: Mapping[str, str] = field(default_factory=dict)
    server: Server | None = None

    def write_inputs(self, folder: Path) -> None:
        for name, text in self.inputs.items():
            (folder / name).write_text(text)


class Request(NamedTuple):
    size: int
    seed: int
    work: int
    port: int


class Workload(NamedTuple):
    stands_in_for: str
    work_unit: str
    default_work: int
    make_plan: Callable[[Request], Plan]


def _own(program: str, work_unit: str, default_work: int, stands_in_for: str) -> Workload:
    def make_plan(request: Request) -> Plan:
        return Plan((program, *_options(request), f"--{work_unit}={request.work}"))

    return Workload(stands_in_for, work_unit, default_work, make_plan)


def _options(request: Request) -> Command:
    return f"--size={request.size}", f"--seed={request.seed}"


def _wide_samples(features: int, samples: int, seed: int) -> str:
    """In LIBSVM's format. Feature 1 gives the class, but for some mislabelled samples."""
    generator = random.Random(seed)
    lines = []
    for _ in range(samples):
        signal = generator.choice((-1, 1))
        label = -signal if generator.random() < MISLABELLED_SHARE else signal
        noise = sorted(generator.sample(range(2, features), NOISE_FEATURES_PER_SAMPLE))
        # The last feature sets the model's width.
        values = " ".join(f"{index}:{generator.random() / 10:.4f}" for index in (*noise, features))
        lines.append(f"{label} 1:{signal} {values}\n")
    return "".join(lines)


def _liblinear(request: Request) -> Plan:
    features = request.size // WEIGHT_BYTES
    if features > MAX_FEATURES:
        raise TlbtrapError("liblinear's size must be below 16 GiB")
    if request.work < MIN_SAMPLES:
        raise TlbtrapError(f"liblinear needs at least {MIN_SAMPLES} samples")
    name = f"liblinear-{request.size}-{request.seed}-{request.work}.input"
    # Cross-validation saves no model, which would take a line of text for each weight.
    command = ("liblinear-train", "-q", "-v", "2", name)
    return Plan(command, {name: _wide_samples(features, request.work, request.seed)})


def _redis_command(request: Request) -> Command:
    return (
        *("redis-server", "--bind", "127.0.0.1", "--port", str(request.port)),
        *("--save", "", "--loglevel", "warning"),
        # Or redis would opt out of `--thp always`.
        *("--disable-thp", "no"),
    )


def _memcached_command(request: Request) -> Command:
    # Only a limit. It leaves room for the slabs' waste, so that nothing is evicted.
    megabytes = 2 * request.size // MIB + 64
    return (
        *("memcached", "--listen=127.0.0.1", f"--port={request.port}", "--udp-port=0"),
        *("--user=root", f"--memory-limit={megabytes}"),
    )


def _served(name: str, make_command: Callable[[Request], Command], request: Request) -> Plan:
    command = make_command(request)
    client = shlex.join(("kv-client", f"--server={name}", f"--port={request.port}"))
    client += f" {shlex.join(_options(request))} --requests={request.work}"
    return Plan(
        ("sh", "-c", f"{client} --stop=$$ & exec {shlex.join(command)} >&2"),
        server=Server(command, f"{client} --only=load", f"{client} --only=drive"),
    )


WORKLOADS: Mapping[str, Workload] = {
    "gups": _own("gups", "updates", 1 << 20, "HPC Challenge's RandomAccess"),
    "hashjoin": _own("hashjoin", "probes", 1 << 20, "the hashjoin microbenchmark"),
    "pagerank": _own("pagerank", "visits", 1 << 18, "Ligra's PageRank on Friendster"),
    "bfs": _own("bfs", "visits", 1 << 18, "Graph500, and Galois's BFS"),
    "xslookup": _own("xslookup", "lookups", 1 << 16, "XSBench"),
    "stencil": _own("stencil", "sweeps", 1, "NPB's BT"),
    "liblinear": Workload("liblinear's SVM on kdd12", "samples", 4000, _liblinear),
    "redis": Workload("redis", "requests", 256, partial(_served, "redis", _redis_command)),
    "memcached": Workload(
        "memcached", "requests", 256, partial(_served, "memcached", _memcached_command)
    ),
}


def plan(
    name: str, size: int, seed: int = 1, *, work: int | None = None, port: int = DEFAULT_PORT
) -> Plan:
    """`work` is in the workload's own unit. Servers that run at once each need their own port."""
    if name not in WORKLOADS:
        raise TlbtrapError(f"unknown workload {name!r} (known: {', '.join(WORKLOADS)})")
    workload = WORKLOADS[name]
    request = Request(size, seed, workload.default_work if work is None else work, port)
    if size % PAGE_BYTES or not MIB <= size <= MAX_SIZE:
        raise TlbtrapError("a workload's size must be a multiple of 4 KiB, from 1 MiB to 64 TiB")
    if not (0 <= seed < 2**64 and 0 <= request.work < 2**64):
        raise TlbtrapError("a workload's seed and work must be from 0 to 2^64 - 1")
    if not 0 < port < 2**16:
        raise TlbtrapError("a server's port must be from 1 to 65535")
    return workload.make_plan(request)
