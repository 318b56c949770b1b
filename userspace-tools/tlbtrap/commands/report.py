"""`tlbtrap report`: compare results."""

import argparse
from pathlib import Path

from tlbtrap import result, table

HELP = "show results side by side"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="DIR", type=Path, nargs="+", help="a result folder, or its result.json"
    )
    parser.add_argument("--format", choices=["table"], default="table", help="(default: table)")


def main(args: argparse.Namespace) -> int:
    table.print_report([(source, result.load(source)) for source in args.sources])
    return 0
