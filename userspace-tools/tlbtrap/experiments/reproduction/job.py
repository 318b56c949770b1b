"""Lists the experiments, or makes some."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from parts import markdown
from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments import instruments
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.catalogue.definitions import Experiment, Run, Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.engine import child, scheduler
from tlbtrap.experiments.engine.scheduler import Job, Needs
from tlbtrap.experiments.reproduction.folder import SAMPLED, Folder
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable, suggestion

ALL = "all"


def print_names() -> None:
    runs, experiments = definitions.runs(), definitions.experiments()

    def minutes(names: Iterable[str]) -> str:
        return str(math.ceil(sum(runs[name].minutes for name in names)))

    rows = [[one.name, minutes(one.runs), one.title] for one in experiments.values()]
    print(markdown([["name", "minutes", "draws"], *rows, [ALL, minutes(runs), "all of these"]]))
    print("\nThe minutes are of one core, at the quick size, under emulation. Figures share runs.")


class Choice(NamedTuple):
    size: str
    sample: bool
    output: Path

    def folder(self) -> Folder:
        return Folder(self.output / (self.size + SAMPLED * self.sample))

    def settings(self, run: Run) -> Settings:
        settings = run.sizes[self.size]
        return replace(settings, sample=self.sample and settings.instrument == "trapped")


def make_run(name: str, choice: Choice) -> None:
    runs = definitions.runs()
    if name not in runs:
        raise TlbtrapError(printable(f"there is no run '{name}'{suggestion(name, runs)}"), status=2)
    choice.folder().run(name, choice.settings(runs[name]))


def reproduce(names: Sequence[str], choice: Choice, room: Needs, redraw: bool) -> None:
    chosen, runs, folder = _chosen(names), definitions.runs(), choice.folder()
    needed = {name: choice.settings(runs[name]) for one in chosen for name in one.runs}
    # What is wrong with the folder or the machine shows now, and not in an hour.
    found = {name: folder.stored(name, settings) for name, settings in needed.items()}
    longest_first = sorted(needed, key=lambda name: -runs[name].minutes)
    if missing := {name: needed[name] for name in longest_first if not found[name]}:
        host.require(host.Job.REPRODUCE)
        found |= _made(missing, folder, room)

    _draw(chosen, found, folder, redraw)
    if failed := sorted(name for name, findings in found.items() if not findings):
        raise TlbtrapError(f"failed runs: {', '.join(failed)}; the same command tries again")


def _made(runs: Mapping[str, Settings], folder: Folder, room: Needs) -> dict[str, Findings | None]:
    found: dict[str, Findings | None] = {}

    def job(name: str) -> Job:
        log = folder.log(name)

        def ended() -> list[Job]:
            found[name] = folder.stored(name, runs[name])
            failure = f"FAILED: {child.complaint(log) or 'it stopped'} ({printable(log)})"
            ui.say(f"[{len(found)}/{len(runs)}] {name}: {'done' if found[name] else failure}")
            return []

        return Job(instruments.needs(runs[name]) or room, folder.command_for(name), ended, log)

    ui.say(f"Runs to make: {len(runs)}. Their logs are in {printable(folder.runs)}")
    folder.runs.mkdir(parents=True, exist_ok=True)
    # Those that need the whole machine go first, or it would stand half idle before each.
    scheduler.run(sorted(map(job, runs), key=lambda one: one.needs != room), room)
    return found


def _draw(
    chosen: Sequence[Experiment], found: Mapping[str, Findings | None], folder: Folder, redraw: bool
) -> None:
    """Each experiment that has all its runs."""
    # Importing pandas and matplotlib takes a second, which no run and no refusal should pay.
    from tlbtrap.experiments.figures import cells, outputs

    verdicts = [outputs.CLAIM_HEADINGS]
    for experiment in chosen:
        own = [findings for name in experiment.runs if (findings := found[name])]
        if len(own) == len(experiment.runs):
            tables, margins = cells.tables(experiment, own), cells.margins(experiment, own)
            folder.write(experiment.name, outputs.files(experiment, tables, margins), redraw)
            ui.say(f"Drew {printable(folder.path / experiment.name)}.svg")
            verdicts += outputs.claim_rows(experiment, tables)
            if len(chosen) == 1:
                print(outputs.text(experiment, tables, margins), end="")
    if len(chosen) > 1:
        print(markdown(verdicts))
        if folder.path.name.endswith(SAMPLED):
            print("\nWalks were sampled. Each figure's own tables have the intervals.")


def _chosen(names: Sequence[str]) -> list[Experiment]:
    known, wanted = definitions.experiments(), dict.fromkeys(map(str.lower, names))
    for name in wanted:
        if name != ALL and name not in known:
            hint = suggestion(name, known) or "; `tlbtrap reproduce` lists them"
            raise TlbtrapError(printable(f"there is no experiment '{name}'{hint}"), status=2)
    return list(known.values()) if ALL in wanted else [known[name] for name in wanted]
