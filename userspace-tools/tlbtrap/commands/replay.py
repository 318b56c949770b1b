"""`tlbtrap replay`: run a TLB and models over a trace, on this machine, with tlbtrap-replay."""

import argparse
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tlbtrap import details
from tlbtrap.build.model_files import read_model_files
from tlbtrap.commands import _files
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import measurement, specs
from tlbtrap.measure.machines import LocalMachine, tools_folder
from tlbtrap.options.run import RunOptions, add_options
from tlbtrap.options.values import check_interval
from tlbtrap.results import real_tlb, result
from tlbtrap.results.result import Configuration, Result
from tlbtrap.storage.stamp import stamp
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

HELP = "run a TLB and models over a recorded or lackey trace, and save the counts"
EXAMPLES = ("tlbtrap replay out/recorded --model spot:entries=8 -o out/small",)

TOOL = "tlbtrap-replay"
STDIN = "-"


class _Replay(NamedTuple):
    run: dict[str, str]
    counters: dict[str, int]
    tables: details.Details
    notes: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TRACE|DIR [--tlb ...] [--model ...] [--interval S] -o DIR"
    parser.add_argument(
        "source",
        metavar="TRACE|DIR",
        help="the folder or the trace of a run with --record, "
        "or the log of valgrind --tool=lackey --trace-mem=yes; - is standard input",
    )
    result.add_output_argument(parser)
    parser.add_argument(
        "--tlb", metavar="PRESET[:key=value,...]", help="the TLB to model (default: as recorded)"
    )
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        default=[],
        metavar="NAME[:key=value,...]",
        help="a model to feed the page walks to; repeatable; or all (default: as recorded)",
    )
    _files.add_model_file_argument(parser)
    parser.add_argument(
        "--interval",
        type=float,
        metavar="S",
        help="also save the counts of every S seconds of the run (default: as in DIR)",
    )
    parser.add_argument(
        "--page-size",
        type=str.upper,
        choices=("4K", "2M", "1G"),
        help="of every page in a lackey trace (default 4K)",
    )
    add_options(parser, ["sample"])


def main(args: argparse.Namespace) -> int:
    check_interval("--interval", args.interval)
    trace, original = _find_trace(args.source)
    result.check_destination(args.output)
    if original and args.interval is None:
        args.interval = original.configuration.interval_s

    args.model_files = read_model_files(args.model_files)
    replay = _run_tool(trace, args)
    if original and any(
        original.counters.get(key) != replay.counters.get(key) for key in ("traps", "trace.bytes")
    ):
        raise TlbtrapError(
            f"{printable(trace)} is not from the run in {result.FILE_NAME} beside it; "
            "to replay it alone, name the file"
        )
    replayed = _result(replay, original, trace, args)
    result.save(replayed, args.output)
    for note in replay.notes:
        ui.warn(note)
    measurement.warn_of_gaps(replayed)
    return 0


def _find_trace(source: str) -> tuple[str, Result | None]:
    """Returns the trace and, if `source` is a folder, the result of the run that recorded it."""
    if source == STDIN or not os.path.isdir(source):
        return source, None
    trace = Path(source, result.TRACE_NAME)
    if not os.path.lexists(trace):
        raise TlbtrapError(
            f"{printable(source)} has no {result.TRACE_NAME}: make the run with --record"
        )
    return str(trace), result.load(Path(source))


def _run_tool(trace: str, args: argparse.Namespace) -> _Replay:
    options = replace(RunOptions.from_args(args), interval_s=args.interval).arguments()
    options += [] if args.page_size is None else ["--page-size", args.page_size]
    machine = LocalMachine()
    with machine.scratch_file() as details_file:
        done = subprocess.run(
            [
                tools_folder(args.model_files) / TOOL,
                *options,
                "--details",
                details_file,
                "--",
                trace,
            ],
            capture_output=True,
            close_fds=False,  # the trace may be a shell's <(...)
        )
        messages = [
            printable(line.removeprefix(f"{TOOL}: "))
            for line in os.fsdecode(done.stderr).split("\n")
            if line
        ]
        if done.returncode:
            reason = messages[-1] if messages else f"{TOOL} ended with status {done.returncode}"
            raise TlbtrapError(reason, max(done.returncode, 1))
        tables = details.parse(machine.read(details_file))
    return _Replay(*details.parse_report(os.fsdecode(done.stdout)), tables, messages)


def _result(
    replay: _Replay, original: Result | None, trace: str, args: argparse.Namespace
) -> Result:
    config = replay.tables.config
    known = original.configuration if original else _configuration_of(replay)
    configuration = replace(
        known,
        tlb=config["tlb"],
        models=replay.tables.models,
        sample=config.get("sample"),
        interval_s=args.interval,
        replay_of=trace if trace == STDIN else os.path.abspath(trace),
    )
    made = stamp()
    how = {**made, "notes": replay.notes, **measurement.provenance_of_models(args.model_files)}
    if config["engine"] == "lackey":
        how["page_size"] = args.page_size or "4K"
    provenance = {**(original.provenance if original else made), "replay": how}
    provenance |= real_tlb.provenance_of_probe(config)
    declared = specs.declarations(configuration.tlb, configuration.models, args.model_files)
    replayed = Result(configuration, provenance, replay.counters, replay.tables, *declared)
    return replace(replayed, paging_counters=original.paging_counters if original else {})


def _configuration_of(replay: _Replay) -> Configuration:
    """Returns as much of the run's configuration as the trace alone tells."""
    config = replay.tables.config
    # Valgrind puts a backslash before each space or backslash within an argument.
    words = re.findall(r"(?:\\.|[^ ])+", replay.run.get("command", ""))
    return Configuration(
        command=[re.sub(r"\\(.)", r"\1", word) for word in words],
        tlb=config["tlb"],
        models=replay.tables.models,
        engine=config["engine"],
        threads=config.get("threads", "shared"),
        marker=config.get("marker"),
        dimensions=measurement.dimensions_in(config),
        children=config["children"] == "followed" if "children" in config else None,
    )
