"""`tlbtrap report`: compare results, and say what their walks cost."""

import argparse
import sys
from pathlib import Path

from tlbtrap.analysis.scan import file as scan_file
from tlbtrap.analysis.scan import tables as scan_tables
from tlbtrap.analysis.scan.file import Scans
from tlbtrap.costs import inputs, perf
from tlbtrap.costs.inputs import Inputs
from tlbtrap.errors import TlbtrapError
from tlbtrap.report import breakdown, count_table, model_tables
from tlbtrap.storage import new_file
from tlbtrap.terminal import layout, ui
from tlbtrap.terminal.text import printable

HELP = "show results side by side with what their walks cost, or break one down"
EXAMPLES = ("tlbtrap report out/default out/ca", "tlbtrap report out/time out/ca -o report.html")

FORMATS = ("table", "csv", "json", "html")
NO_COST = "For overheads, add --perf FILE, --timing DIR or --walk-cycles N."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR... [COST OPTIONS] [--format FORMAT] [-o FILE] [OPTIONS]"
    parser.add_argument(
        "sources",
        metavar="DIR",
        type=Path,
        nargs="*",
        help="a result folder or its result.json, or the folder of `tlbtrap time` or `scan`",
    )
    parser.add_argument("--format", choices=FORMATS, help="(default: by -o's suffix, or table)")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file, in place of standard output"
    )
    parser.add_argument(
        "--figures", type=Path, metavar="DIR", help="also save each chart there, as SVG and PDF"
    )
    parser.add_argument(
        "--by", choices=list(breakdown.KINDS), help="for each result, a table with a row for each"
    )
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help="with --by: the N rows with most walks, and one for the rest "
        f"(default {breakdown.DEFAULT_TOP}; all intervals)",
    )
    _add_cost_arguments(parser.add_argument_group("COST options"))


def _add_cost_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--perf",
        nargs="+",
        action="extend",
        default=[],
        metavar="[PAGES=]FILE",
        help="measured: the output of `tlbtrap counters` or perf stat. "
        "PAGES is 4K, THP, 4K+4K or THP+THP, and is asked for where the file or its name leaves "
        "a doubt",
    )
    perf.add_event_argument(group)
    group.add_argument(
        "--timing",
        nargs="+",
        action="extend",
        default=[],
        metavar="DIR",
        help="timed: the folder of `tlbtrap time`",
    )
    group.add_argument(
        "--walk-cycles",
        action="append",
        default=[],
        metavar="[PAGES=]N",
        help="modelled: the cycles of a walk; repeatable",
    )
    group.add_argument(
        "--ideal-cycles", metavar="N", help="T_ideal: the run's cycles if it had no walks"
    )
    group.add_argument("--instructions", metavar="N", help="the run's, for misses per thousand")


def main(args: argparse.Namespace) -> int:
    suffix = args.output.suffix.lower().lstrip(".") if args.output else None
    form = args.format or (suffix if suffix in FORMATS else "table")
    if args.top is not None and (args.top < 1 or not args.by or form != "table"):
        raise TlbtrapError("--top takes a number from 1 up, and needs --by and a table", status=2)
    costs = args.perf, args.timing, args.walk_cycles, args.instructions
    if args.by and (form == "html" or args.figures or any(costs)):
        raise TlbtrapError(
            "--by gives counts alone, as a table, CSV or JSON: the page has its own breakdowns",
            status=2,
        )
    if args.output:
        new_file.check(args.output)

    scans = [(path, scan_file.load(path)) for path in args.sources if scan_file.is_scan(path)]
    others = [path for path in args.sources if not scan_file.is_scan(path)]
    given = _inputs(args, others) if others or any(costs) or not scans else None
    if scans and (args.by or (given and form in ("csv", "json"))):
        raise TlbtrapError(
            "a scan has no breakdown, and shares only a table or a page with results", status=2
        )
    if given and args.by:
        text = _breakdown(given, args.by, args.top, form)
    else:
        text = _report(given, scans, form, args.figures)
    if args.output:
        new_file.write(args.output, text.encode())
    elif form == "table":
        layout.print_text(text)
    else:
        sys.stdout.buffer.write(text.encode())
    return 0


def _inputs(args: argparse.Namespace, sources: list[Path]) -> Inputs:
    def number(option: str, text: str | None) -> float | None:
        return None if text is None else inputs.parse_number(option, text)

    costs = [text.rpartition("=")[::2] for text in args.walk_cycles]
    return inputs.read(
        sources,
        perf_files=map(inputs.split_label, args.perf),
        events=perf.chosen_events(args),
        timings=args.timing,
        walk_cycles=[(label, inputs.parse_number("--walk-cycles", n)) for label, n in costs],
        ideal_cycles=number("--ideal-cycles", args.ideal_cycles),
        instructions=number("--instructions", args.instructions),
    )


# pandas and matplotlib take a second to import, so only the outputs that need them import them.


def _breakdown(given: Inputs, kind: str, top: int | None, form: str) -> str:
    if form == "table":
        return layout.render(breakdown.tables(given.results, kind, top))
    from tlbtrap.report import details_frame, export

    frame = details_frame.build(given.results, kind)
    return export.to_csv(frame) if form == "csv" else export.breakdown_to_json(frame, kind)


def _report(given: Inputs | None, scans: Scans, form: str, figures: Path | None) -> str:
    of_scans = scan_tables.titled(scans)
    needs_frames = figures or (given and (given.has_costs() or given.instructions))
    if form == "table" and not needs_frames:
        return layout.render([*(_counts(given) if given else ()), *of_scans])
    from tlbtrap.report import contents, cost_tables, export

    built = contents.build(given) if given else None
    if figures:
        from tlbtrap.report.page import charts

        charts.save(built, figures, scans)
    if form == "table":
        return layout.render(
            [*(cost_tables.all_tables(built).values() if built else ()), *of_scans]
        )
    if form == "html":
        from tlbtrap.report.page import document

        return document.render(built, scans)
    if not built:
        return export.scans_to_csv(scans) if form == "csv" else export.scans_to_json(scans)
    if form == "json":
        return export.report_to_json(built)
    for note in (*built.notes, *built.caveats()):
        ui.say(f"tlbtrap: note: {printable(note)}")
    return export.to_csv(built.schemes)


def _counts(given: Inputs) -> list[layout.Table]:
    columns, legend = count_table.counts(given.results)
    others = model_tables.all_tables(given.results).values()
    return [layout.Table(columns, [*legend, NO_COST]), *others]
