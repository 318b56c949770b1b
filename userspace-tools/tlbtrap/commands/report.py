"""`tlbtrap report`: compare results."""

import argparse
from pathlib import Path

from tlbtrap import breakdown, result, table
from tlbtrap.errors import TlbtrapError

HELP = "show results side by side, or break one down"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="DIR", type=Path, nargs="+", help="a result folder, or its result.json"
    )
    parser.add_argument("--format", choices=["table"], default="table", help="(default: table)")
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


def main(args: argparse.Namespace) -> int:
    if args.top is not None and (args.top < 1 or not args.by):
        raise TlbtrapError("--top takes a number from 1 up, and needs --by", status=2)
    sources = [(source, result.load(source)) for source in args.sources]
    if args.by:
        breakdown.print_report(sources, args.by, args.top)
    else:
        table.print_report(sources)
    return 0
