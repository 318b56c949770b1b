"""The options that name a run's files. They are not part of the run's configuration."""

import argparse
from pathlib import Path

from tlbtrap.options.option import Section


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


def add_trap_file_arguments(parser: argparse.ArgumentParser, *, record: bool = True) -> None:
    group = Section.TRAP.of(parser)
    add_model_file_argument(group)
    if record:
        group.add_argument(
            "--record", action="store_true", help="also save DIR/trace.bin, for `tlbtrap replay`"
        )
