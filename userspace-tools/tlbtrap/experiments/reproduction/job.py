"""Lists the experiments, plans the runs that some of them lack, and draws their figures."""

import math
from collections.abc import Iterable, Mapping, Sequence

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.catalogue.definitions import Experiment, Run
from tlbtrap.experiments.reproduction.folder import Folder
from tlbtrap.experiments.scheduling.plan import Group
from tlbtrap.terminal import markdown, ui
from tlbtrap.terminal.text import printable, suggestion

ALL = "all"


def print_names() -> None:
    runs, experiments = definitions.runs(), definitions.experiments()

    def minutes(names: Iterable[str]) -> str:
        needed = {run for name in names for run in experiments[name].runs}
        return str(math.ceil(sum(_among(runs, run).minutes for run in needed)))

    rows = [[name, minutes([name]), one.title] for name, one in experiments.items()]
    for name, members in definitions.sets().items():
        if "/" not in name:
            rows.append([name, minutes(members), ", ".join(members)])
    rows.append([ALL, minutes(experiments), "all of these"])
    print(markdown.table([["name", "minutes", "draws"], *rows]))
    print("\nThe minutes are of one core, at the quick size, under TCG. Figures share runs.")


def choose(names: Sequence[str]) -> list[Experiment]:
    experiments = definitions.experiments()
    known = {name: [name] for name in experiments} | definitions.sets() | {ALL: list(experiments)}
    chosen: list[str] = []
    for name in map(str.lower, names):
        if name not in known:
            hint = suggestion(name, known) or "; `tlbtrap reproduce` lists them"
            raise TlbtrapError(printable(f"there is no experiment '{name}'{hint}"), status=2)
        chosen += known[name]
    return [experiments[name] for name in dict.fromkeys(chosen)]


def run_named(name: str) -> Run:
    return _among(definitions.runs(), name)


def _among(runs: Mapping[str, Run], name: str) -> Run:
    if name not in runs:
        raise TlbtrapError(printable(f"there is no run '{name}'{suggestion(name, runs)}"), status=2)
    return runs[name]


def plan(chosen: Sequence[Experiment], folder: Folder) -> list[Group]:
    """The runs that the folder lacks. A stored run that does not fit is refused here, at once."""
    runs = definitions.runs()
    needed = dict.fromkeys(name for experiment in chosen for name in experiment.runs)
    missing = [runs[name] for name in needed if not folder.stored(_among(runs, name))]
    groups = map(folder.group, sorted(missing, key=lambda run: -run.minutes))
    # Runs that need the whole machine go first, or it would stand half idle before each of them.
    return sorted(groups, key=lambda group: group.needs is not None)


def draw(chosen: Sequence[Experiment], folder: Folder, redraw: bool, with_tables: bool) -> None:
    """Draws each experiment that has all its runs, and prints the verdicts."""
    # Importing pandas and matplotlib takes a second, which no run and no refusal should pay.
    from tlbtrap.experiments.figures import cells, outputs

    runs = definitions.runs()
    found = {name: folder.stored(runs[name]) for name in {n for one in chosen for n in one.runs}}
    drawn = []
    for experiment in chosen:
        own = [findings for name in experiment.runs if (findings := found[name])]
        if len(own) == len(experiment.runs):
            tables, margins = cells.tables(experiment, own), cells.margins(experiment, own)
            folder.write(experiment.name, outputs.files(experiment, tables, margins), redraw)
            ui.say(f"Drew {printable(folder.path / experiment.name)}.svg")
            drawn.append((experiment, tables))
            if with_tables:
                print(outputs.text(experiment, tables, margins), end="\n" * (len(chosen) > 1))
    if len(chosen) > 1 and (verdicts := outputs.verdict_tables(drawn)):
        print("\n\n".join(verdicts))
        if folder.sample:
            print("\nWalks were sampled. Each figure's own tables have the intervals.")


def wants_tables(names: Sequence[str], chosen: Sequence[Experiment]) -> bool:
    """Several experiments print only their verdicts, unless they are sets or have no verdicts."""
    are_sets = set(map(str.lower, names)) <= definitions.sets().keys()
    return len(chosen) == 1 or are_sets or not any(one.claims or one.targets for one in chosen)
