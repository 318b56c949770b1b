"""A figure's files and its text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from tlbtrap.experiments.catalogue.definitions import Claim, Experiment, Panel, Target
from tlbtrap.experiments.figures import cells, plots, verdicts
from tlbtrap.report import export
from tlbtrap.report.page.charts import FILE_FORMATS, Chart
from tlbtrap.terminal import markdown

CLAIM_HEADINGS = ["name", "figure", "paper", "ours", "against", "verdict"]
TARGET_HEADINGS = ["name", "figure", "target", "ours", "verdict"]

Worked = Sequence[tuple[Experiment, cells.Tables]]


def files(
    experiment: Experiment, tables: cells.Tables, margins: cells.Tables
) -> Mapping[str, bytes]:
    """Returns the contents of the figure's files, by suffix."""
    draw = partial(plots.draw, experiment, tables, margins)
    chart = Chart(experiment.name, experiment.title, experiment.source, draw)
    rows = [
        (panel, row, series, value)
        for panel, table in tables.items()
        for series in table
        for row, value in table[series].items()
    ]
    frame = pd.DataFrame(rows, columns=["panel", "row", "series", "value"])
    if margins:
        margin = pd.Series([margins[panel].at[row, series] for panel, row, series, _ in rows])
        frame = frame.assign(counts="sampled", low=frame.value - margin, high=frame.value + margin)
    texts = {"csv": export.to_csv(frame), "md": text(experiment, tables, margins)}
    drawn = {form: chart.render(form) for form in FILE_FORMATS}
    return drawn | {form: content.encode() for form, content in texts.items()}


def text(experiment: Experiment, tables: cells.Tables, margins: cells.Tables) -> str:
    blocks = [f"# {experiment.paper}, {experiment.title}", f"The figures are {experiment.source}."]
    if margins:
        blocks.append("The walks were sampled. Half of a figure's 95% interval follows its ±.")
    for panel in experiment.panels:
        blocks += [f"{panel.name}: {panel.axis}", panel_table(panel, tables, margins)]
    return "\n\n".join([*blocks, *verdict_tables([(experiment, tables)])]) + "\n"


def panel_table(panel: Panel, tables: cells.Tables, margins: cells.Tables) -> str:
    table = cells.with_summary(panel, tables[panel.name])
    rows = [[str(name), *map(number, row)] for name, *row in table.itertuples()]
    if margins:
        for row, halves in zip(rows, margins[panel.name].to_numpy(), strict=True):
            row[1:] = map(_with_margin, row[1:], halves)
    return markdown.table([[panel.by, *table.columns], *rows])


def _with_margin(shown: str, margin: float) -> str:
    if shown == "-" or not margin:
        return shown
    return f"{shown} ±{'?' if math.isnan(margin) else number(margin)}"


def verdict_tables(worked: Worked) -> list[str]:
    """The table of the papers' claims and the table of our targets, where each has any row."""
    return [table for table in (claim_table(worked), target_table(worked)) if table]


def claim_table(worked: Worked) -> str:
    rows = [row for one in worked for row in _claim_rows(*one)]
    return markdown.table([CLAIM_HEADINGS, *rows]) if rows else ""


def target_table(worked: Worked) -> str:
    rows = [row for one in worked for row in _target_rows(*one)]
    return markdown.table([TARGET_HEADINGS, *rows]) if rows else ""


def _target_rows(experiment: Experiment, tables: cells.Tables) -> Iterator[list[str]]:
    for target in experiment.targets:
        ours, _, word = verdicts.check(target, tables)
        yield [experiment.name, target.what, _bounds(target), number(ours) + target.unit, word]


def _bounds(target: Target) -> str:
    if target.at_least is None:
        return f"at most {target.at_most:,}{target.unit}"
    if target.at_most is None:
        return f"at least {target.at_least:,}{target.unit}"
    return f"{target.at_least:,} to {target.at_most:,}{target.unit}"


def _claim_rows(experiment: Experiment, tables: cells.Tables) -> Iterator[list[str]]:
    for claim in experiment.claims:
        ours, baseline, word = verdicts.judge(claim, tables)
        against = "" if baseline is None else number(baseline) + claim.unit
        verdict = f"{word}. {claim.why}" if claim.why else word
        figures = _of_paper(claim), number(ours) + claim.unit, against
        yield [experiment.name, claim.what, *figures, verdict]


def _of_paper(claim: Claim) -> str:
    if isinstance(claim.paper, str):
        return claim.paper
    return f"{claim.bound} {claim.paper}{claim.unit}".strip()


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    size = abs(value)
    return f"{value:z,.{0 if size >= 1000 or value == int(value) else 1 if size >= 10 else 2}f}"
