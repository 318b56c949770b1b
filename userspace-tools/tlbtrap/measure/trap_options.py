"""The options that say what to trap and to model, which several verbs share."""

import argparse
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tlbtrap.build.model_files import ModelFiles, read_model_files
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder
from tlbtrap.measure.start_options import Span, add_span_arguments
from tlbtrap.results import schemes
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable
from tlbtrap.vm import VmOptions

HOST_FRAMES = Path("/proc/host_frames")
ENGINES = ("precise", "fast", "hardware")
THREAD_MODES = ("shared", "private")

# The limits of tlbtrap-measure.
MAX_PID = 2**31 - 1
MIN_INTERVAL_S = 0.001
MAX_SECONDS = 2_000_000

WHOLE_RUN = Span()
# The keys of a sampling spec, each of which has an option: --sample-warm-up, say.
SAMPLE_KEYS = ("error", "seed", "warm_up")


@dataclass(frozen=True)
class TrapOptions:
    """Specs with every parameter spelt out, so that a result outlives a change of defaults."""

    tlb: str
    models: list[str]
    engine: str
    threads: str = THREAD_MODES[0]
    children: bool = True
    stopped: bool = False
    interval_s: float | None = None
    model_files: ModelFiles = ()
    sample: str | None = None
    span: Span = WHOLE_RUN

    @classmethod
    def resolve(
        cls,
        tlb: str | None = None,
        models: Sequence[str] = (),
        engine: str = ENGINES[0],
        *,
        threads: str = THREAD_MODES[0],
        children: bool = True,
        stopped: bool = False,
        interval_s: float | None = None,
        model_paths: Sequence[Path] = (),
        nested: bool = False,
        sample: str | None = None,
        span: Span = WHOLE_RUN,
    ) -> Self:
        """Check the specs with the module's own parser, built for the host."""
        check_seconds("--interval", interval_s, MIN_INTERVAL_S)
        check_seconds("--start-after", span.start_after_s, MIN_INTERVAL_S)
        files = read_model_files(model_paths)
        options = ["--engine", engine, *["--nested"] * nested]
        options += ["--sample", sample] if sample else []
        spelt_out = _ask_spec_tool(files, *options, *spec_arguments(tlb, models))
        specs: dict[str, list[str]] = {"tlb": [], "model": [], "sample": []}
        for line in spelt_out.splitlines():
            kind, spec = line.split()
            specs[kind].append(spec)
        sample = next(iter(specs["sample"]), None)
        others = engine, threads, children, stopped, interval_s, files, sample, span
        return cls(specs["tlb"][0], specs["model"], *others)

    @classmethod
    def from_args(cls, args: argparse.Namespace, vm_options: VmOptions | None = None) -> Self:
        """Without `vm_options`, they are for this machine."""
        return cls.resolve(
            args.tlb,
            args.models,
            args.engine,
            threads=args.threads,
            children=args.children,
            stopped=args.stopped,
            interval_s=args.interval,
            model_paths=args.model_files,
            nested=_has_two_dimensions(vm_options),
            sample=sample_spec(args),
            span=Span.from_args(args),
        )

    def arguments(self) -> list[str]:
        """All of them, as tlbtrap-measure takes them."""
        return [
            *spec_arguments(self.tlb, self.models),
            *("--engine", self.engine, "--threads", self.threads),
            *([] if self.children else ["--no-children"]),
            *(["--stopped"] if self.stopped else []),
            *([] if self.interval_s is None else ["--interval", str(self.interval_s)]),
            *sample_arguments(self.sample),
            *self.span.arguments(),
        ]


def sample_spec(args: argparse.Namespace) -> str | None:
    """None unless one of the options of add_sample_arguments() was given."""
    values = {key: getattr(args, f"sample_{key}") for key in SAMPLE_KEYS}
    given = ",".join(f"{key}={value}" for key, value in values.items() if value is not None)
    if given:
        return f"bursts:{given}"
    return "bursts" if args.sample else None


def sample_arguments(spec: str | None) -> list[str]:
    """As our C programs take it."""
    if not spec:
        return []
    pairs = filter(None, spec.partition(":")[2].split(","))
    return ["--sample", *(f"--sample-{pair.replace('_', '-')}" for pair in pairs)]


def warm_up_for(tlb: str, models: Sequence[str], model_paths: Sequence[Path] = ()) -> int:
    """The walks before each burst that these need."""
    trap = TrapOptions.resolve(tlb, models, model_paths=model_paths, nested=True, sample="bursts")
    return int(str(trap.sample).rpartition("warm_up=")[2])


def need_ordered_tables(models: Sequence[str]) -> bool:
    """Whether ASAP is among these specs, as typed or spelt out."""
    return any(spec.partition(":")[0].lower() in ("asap", "all") for spec in models)


def orders_tables(trap: TrapOptions, asked: bool) -> bool:
    """Whether a command is to get ordered page tables."""
    if asked or not need_ordered_tables(trap.models):
        return asked
    ui.say("Turning on --ordered-tables for ASAP; this can change the other models' contiguity")
    return True


def with_ordered_host(trap: TrapOptions, options: VmOptions) -> VmOptions:
    """ASAP prefetches from host addresses, so in a guest it needs the host's part too."""
    host = options.host
    if not host or host.shadow or host.ordered_tables or not need_ordered_tables(trap.models):
        return options
    ui.say("Turning on --host-ordered-tables for ASAP")
    return replace(options, host=replace(host, ordered_tables=True))


def _has_two_dimensions(vm_options: VmOptions | None) -> bool:
    if vm_options:
        return bool(vm_options.host and vm_options.host.disclose)
    # It opens only if the host discloses.
    with suppress(OSError), HOST_FRAMES.open("rb"):
        return True
    return False


def declarations(
    tlb: str, models: Sequence[str], files: ModelFiles = ()
) -> tuple[tuple[schemes.Scheme, ...], tuple[schemes.Metric, ...]]:
    options = "--schemes", "--sees-hits", "--nested", *spec_arguments(tlb, models)
    return schemes.parse(_ask_spec_tool(files, *options))


def _ask_spec_tool(files: ModelFiles, *arguments: str) -> str:
    done = subprocess.run(
        [tools_folder(files) / "tlbtrap-spec", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="backslashreplace",
    )
    if done.returncode:
        raise TlbtrapError(done.stderr.strip() or "tlbtrap-spec failed", status=2)
    return done.stdout


def spec_arguments(tlb: str | None, models: Sequence[str]) -> list[str]:
    """The specs as our C programs take them."""
    arguments = [] if tlb is None else ["--tlb", tlb]
    for model in models:
        arguments += ["--model", model]
    return arguments


def check_seconds(option: str, seconds: float | None, least: float = 0) -> None:
    if seconds is not None and not (seconds > 0 and least <= seconds <= MAX_SECONDS):
        start = f"from {least}" if least else "above 0 and"
        raise TlbtrapError(f"{option} takes seconds, {start} up to {MAX_SECONDS:,}", status=2)


def parse_pid(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text) or not 0 < int(text) <= MAX_PID:
        raise TlbtrapError(f"'{printable(text)}' is not a process ID", status=2)
    return int(text)


def add_model_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--tlb", metavar="PRESET[:key=value,...]", help="the TLB to model (default broadwell)"
    )
    group.add_argument(
        "--model",
        dest="models",
        action="append",
        default=[],
        metavar="NAME[:key=value,...]",
        help="a model to feed the page walks to; repeatable; or all (default range, spot, segment)",
    )
    add_model_file_argument(group)


def add_model_file_argument(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--model-file",
        dest="model_files",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="also build and use the model in this C file; repeatable",
    )


def percentage(text: str) -> str:
    """With or without its sign, and with either decimal mark."""
    number = text.strip().removesuffix("%").strip().replace(",", ".")
    return f"{float(number):.9f}".rstrip("0").rstrip(".")


def add_sample_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("SAMPLING options; each of the last three implies the first")
    group.add_argument(
        "--sample",
        action="store_true",
        help="estimate the counts from bursts, with few traps; a short run stays exact",
    )
    group.add_argument(
        "--sample-error",
        type=percentage,
        metavar="PERCENT",
        help="the walks' 95%% interval to aim at, from 0.1 to 10; less takes longer (default 4)",
    )
    group.add_argument("--sample-seed", type=int, metavar="N", help="seeds the bursts (default 1)")
    group.add_argument(
        "--sample-warm-up",
        type=int,
        metavar="WALKS",
        help="before each burst, at least; for a trace that is to suit larger TLBs or models",
    )


def add_trap_arguments(parser: argparse.ArgumentParser, *, of_command: bool = True) -> None:
    group = parser.add_argument_group("TRAP options")
    add_model_arguments(group)
    group.add_argument(
        "--engine",
        choices=ENGINES,
        default=ENGINES[0],
        help="what traps: every miss of the modelled L1 TLBs, only its page walks, "
        "or the real TLB's misses (default %(default)s)",
    )
    group.add_argument(
        "--threads",
        choices=THREAD_MODES,
        default=THREAD_MODES[0],
        help="one TLB for all of a process's threads, or one for each thread, "
        "which makes them take turns on one CPU (default %(default)s)",
    )
    group.add_argument(
        "--no-children", dest="children", action="store_false", help="do not follow child processes"
    )
    group.add_argument(
        "--stopped",
        action="store_true",
        help="count nothing until `tlbtrap control PID start`, or the program's tlbtrap_start()",
    )
    group.add_argument(
        "--interval", type=float, metavar="S", help="also save the counts of every S seconds"
    )
    group.add_argument(
        "--record", action="store_true", help="also save DIR/trace.bin, for `tlbtrap replay`"
    )
    add_sample_arguments(parser)
    add_span_arguments(parser, of_command=of_command)
