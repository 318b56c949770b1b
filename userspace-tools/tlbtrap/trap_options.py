"""The options that say what to model, which several verbs share."""

import argparse
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tlbtrap.errors import TlbtrapError
from tlbtrap.machines import tools_folder

ENGINES = ("precise",)


@dataclass(frozen=True)
class TrapOptions:
    """Specs with every parameter spelt out, so that a result outlives a change of defaults."""

    tlb: str
    models: list[str]
    engine: str

    @classmethod
    def resolve(
        cls, tlb: str | None = None, models: Sequence[str] = (), engine: str = ENGINES[0]
    ) -> Self:
        """Check the specs with the module's own parser, built for the host."""
        done = subprocess.run(
            [tools_folder() / "tlbtrap-spec", *spec_arguments(tlb, models)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="backslashreplace",
        )
        if done.returncode:
            raise TlbtrapError(done.stderr.strip() or "tlbtrap-spec failed", status=2)
        specs: dict[str, list[str]] = {"tlb": [], "model": []}
        for line in done.stdout.splitlines():
            kind, spec = line.split()
            specs[kind].append(spec)
        return cls(specs["tlb"][0], specs["model"], engine)

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        return cls.resolve(args.tlb, args.models, args.engine)


def spec_arguments(tlb: str | None, models: Sequence[str]) -> list[str]:
    """The specs as our C programs take them."""
    arguments = [] if tlb is None else ["--tlb", tlb]
    for model in models:
        arguments += ["--model", model]
    return arguments


def add_trap_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("TRAP options")
    group.add_argument(
        "--tlb", metavar="PRESET[:key=value,...]", help="the TLB to model (default broadwell)"
    )
    group.add_argument(
        "--model",
        dest="models",
        action="append",
        default=[],
        metavar="NAME[:key=value,...]",
        help="a model to feed the page walks to; repeatable (default range, spot, segment)",
    )
    group.add_argument(
        "--engine",
        choices=ENGINES,
        default=ENGINES[0],
        help="precise traps every L1 TLB miss (default %(default)s)",
    )
