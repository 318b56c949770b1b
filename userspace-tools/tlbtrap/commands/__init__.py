"""One module per verb, each with `HELP`, `add_arguments(parser)` and `main(args) -> int`."""

import argparse
import importlib
import pkgutil
import textwrap
from collections.abc import Sequence

import tlbtrap

HELP_WIDTH = 78
# The order of the verbs in --help. Verbs that are not named here come last.
VERB_ORDER = (
    *("setup", "build", "doctor", "vm"),
    *("run", "attach", "control", "replay", "contiguity", "scan", "agile"),
    *("counters", "time", "report", "sweep", "reproduce", "validate"),
)


def make_parser(first_word: str | None = None) -> argparse.ArgumentParser:
    """Returns the parser of all verbs, or only of `first_word` if that is a verb.

    Importing every verb's module is slow in the VM.
    """
    parser = argparse.ArgumentParser(
        prog="tlbtrap", description=tlbtrap.__doc__, allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"tlbtrap {tlbtrap.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    found = {module.name for module in pkgutil.iter_modules(__path__)}
    found = {name for name in found if not name.startswith("_")}
    if first_word in found:
        found = {first_word}
    for verb in [*(v for v in VERB_ORDER if v in found), *sorted(found - set(VERB_ORDER))]:
        module = importlib.import_module(f"{__name__}.{verb}")
        subparser = subparsers.add_parser(
            verb, help=module.HELP, description=module.HELP, allow_abbrev=False
        )
        module.add_arguments(subparser)
        _add_examples(subparser, getattr(module, "EXAMPLES", ()))
        subparser.set_defaults(verb_main=module.main)
    return parser


def _add_examples(parser: argparse.ArgumentParser, examples: Sequence[str]) -> None:
    """End the help with the examples.

    argparse would join the examples' lines, so its wrapping is turned off, and the description and
    the epilog are wrapped here instead.
    """
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = textwrap.fill(parser.description or "", HELP_WIDTH)
    shown = "\n  ".join(["examples:", *examples]) if examples else ""
    parser.epilog = f"{textwrap.fill(parser.epilog or '', HELP_WIDTH)}\n\n{shown}".strip()
