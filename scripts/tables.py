"""Rewrites the experiments' figures in the manual from the runs that are stored in docs/results.

A comment in a page says where each figure comes from. NAME is an experiment, or NAME@full.

    <!-- claims: NAME NAME... -->       the table below it has their claims and verdicts
    <!-- targets: NAME NAME... -->      the table below it has their targets
    <!-- panel: NAME; PANEL -->         the table below it is that panel
    12.5<!-- NAME; PANEL; ROW; SERIES -->   the number before it is that cell
"""

import argparse
import difflib
import re
import sys
from functools import cache
from pathlib import Path

from tlbtrap import cli
from tlbtrap.build.files import PROJECT, write_if_changed
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.figures import cells, outputs, verdicts
from tlbtrap.experiments.reproduction import job
from tlbtrap.experiments.reproduction.folder import Folder

RESULTS = PROJECT / "docs/results"
PAGES = [PROJECT / "README.md", *PROJECT.glob("docs/*.md"), *PROJECT.glob("docs/models/*.md")]

_TABLE = re.compile(r"^(<!-- (claims|targets|panel): (.+) -->\n)(?:\|.*\n)*", re.MULTILINE)
# A dash stands for a blank cell. Every comment with a semicolon that marks no table is a cell's.
_CELL = re.compile(r"(-?\d(?:[\d,.]*\d)?|-)?(%?<!-- (?!panel: )([^<>]+?;[^<>]+?) -->)")


@cache
def _worked_out(name: str) -> tuple[definitions.Experiment, cells.Tables]:
    name, _, size = name.partition("@")
    (experiment,), folder = job.choose([name]), Folder(RESULTS, size or "quick")
    found = [folder.stored(job.run_named(run)) for run in experiment.runs]
    if not all(found):
        make = f"tlbtrap reproduce {name} --size {folder.size} -o docs/results"
        raise TlbtrapError(f"docs/results lacks a run of {name}; make it with: {make}")
    return experiment, cells.tables(experiment, [one for one in found if one])


def _table(marked: re.Match[str]) -> str:
    marker, kind, what = marked.groups()
    if kind == "panel":
        name, title = what.split("; ")
        experiment, tables = _worked_out(name)
        panels = {panel.name: panel for panel in experiment.panels}
        return f"{marker}{outputs.panel_table(panels[title], tables, {})}\n"
    draw = outputs.claim_table if kind == "claims" else outputs.target_table
    return f"{marker}{draw([_worked_out(name) for name in what.split()])}\n"


def _cell(marked: re.Match[str]) -> str:
    old, marker, what = marked.groups()
    if not old:
        raise ValueError(f"no number is right before '{what}'")
    name, *address = re.split(r";\s+", what)
    return outputs.number(verdicts.value_at(address, _worked_out(name)[1])) + marker


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="default: all")
    parser.add_argument("--check", action="store_true", help="print what differs; write nothing")
    args = parser.parse_args()
    differs = False
    for page in args.pages:
        old = page.read_text()
        try:
            new = _CELL.sub(_cell, _TABLE.sub(_table, old))
        except (KeyError, ValueError) as error:
            raise TlbtrapError(f"{page}: a comment marks no figure: {error}") from None
        if args.check:
            differs |= old != new
            was, now = (text.splitlines(keepends=True) for text in (old, new))
            sys.stdout.writelines(difflib.unified_diff(was, now, str(page), "the stored runs", n=0))
        else:
            write_if_changed(page, new.encode())
    return int(differs)


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
