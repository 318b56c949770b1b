"""The --event option, which says what an alias or a raw code counts."""

import argparse

from tlbtrap.costs.perf.events import ROLES
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable


def add_event_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--event",
        dest="events",
        action="append",
        default=[],
        metavar="ROLE=NAME[+NAME]",
        help="take the sum of these events of a perf file, such as aliases or raw codes, as ROLE; "
        f"repeatable. The roles: {', '.join(ROLES)}",
    )


def chosen_events(args: argparse.Namespace) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {}
    for text in args.events:
        word, _, sum_of = text.partition("=")
        role = word.strip().lower().replace("-", "_")
        names = [name.strip() for name in sum_of.split("+")]
        if role not in ROLES or not all(names):
            cause = f"give ROLE=NAME[+NAME], where ROLE is one of {', '.join(ROLES)}"
        elif role in chosen:
            cause = f"{role} is given twice; to add events, join them with +"
        elif len({name.lower() for name in names}) < len(names):
            cause = "an event would count twice"
        else:
            chosen[role] = names
            continue
        raise TlbtrapError(f"--event {printable(text)}: {cause}", status=2)
    return chosen
