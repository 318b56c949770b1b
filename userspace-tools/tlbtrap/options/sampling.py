"""Defines --sample and the options that refine it, which together make one spec."""

import argparse

from tlbtrap.options.option import Option, Section
from tlbtrap.options.values import percentage

_SECTION = Section.SAMPLING
# The options that refine --sample, by their key in the spec.
_PARAMETERS = {
    "error": Option(
        "--sample-error",
        _SECTION,
        "the walks' 95%% interval to aim at, from 0.1 to 10; less takes longer (default 4)",
        "PERCENT",
        parse=percentage,
    ),
    "seed": Option("--sample-seed", _SECTION, "seeds the bursts (default 1)", "N", parse=int),
    "warm_up": Option(
        "--sample-warm-up",
        _SECTION,
        "before each burst, at least; for a trace that is to suit larger TLBs or models",
        "WALKS",
        parse=int,
    ),
}
KIND = "bursts"


class _Sampling(Option):
    """The --sample option. Its value is "bursts[:key=value,...]", or None for an exact run."""

    def add_to(self, group: argparse._ActionsContainer, name: str) -> None:
        group.add_argument(self.flag, dest=name, action="store_true", help=self.help)
        for key, option in _PARAMETERS.items():
            option.add_to(group, f"{name}_{key}")

    def read(self, args: argparse.Namespace, name: str) -> str | None:
        values = {key: getattr(args, f"{name}_{key}") for key in _PARAMETERS}
        if given := ",".join(f"{key}={one}" for key, one in values.items() if one is not None):
            return f"{KIND}:{given}"
        return KIND if getattr(args, name) else None

    def arguments(self, value: str | None) -> list[str]:
        if not value:
            return []
        pairs = (pair.partition("=") for pair in value.partition(":")[2].split(",") if pair)
        return [self.flag, *(f"{_PARAMETERS[key].flag}={one}" for key, _, one in pairs)]


OPTION = _Sampling(
    "--sample", _SECTION, "estimate the counts from bursts, with few traps; a short run stays exact"
)
