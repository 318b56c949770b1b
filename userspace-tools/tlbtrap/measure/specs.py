"""Questions about the specs of a TLB, of models and of sampling, which tlbtrap-spec answers.

That program is the module's own parser, built for the host.
"""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tlbtrap.build.model_files import ModelFiles, read_model_files
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure.machines import tools_folder
from tlbtrap.options import sampling
from tlbtrap.options.run import RunOptions
from tlbtrap.results import schemes
from tlbtrap.storage import key_values

# All the options that decide whether a spec is accepted, and what it then means.
NAMES = ("tlb", "models", "engine", "sample")


def spell_out(options: RunOptions, files: ModelFiles = (), *, nested: bool = False) -> RunOptions:
    arguments = options.arguments(["tlb", "models", "engine"]) + ["--nested"] * nested
    arguments += ["--sample", options.sample] if options.sample else []
    found: dict[str, list[str]] = {"tlb": [], "model": [], "sample": []}
    for kind, spec in key_values.pairs(_ask(files, *arguments)):
        found[kind].append(spec)
    sample = next(iter(found["sample"]), None)
    return replace(options, tlb=found["tlb"][0], models=found["model"], sample=sample)


def declarations(
    tlb: str, models: Sequence[str], files: ModelFiles = ()
) -> tuple[tuple[schemes.Scheme, ...], tuple[schemes.Metric, ...]]:
    arguments = RunOptions(tlb=tlb, models=list(models)).arguments()
    return schemes.parse(_ask(files, "--schemes", "--sees-hits", "--nested", *arguments))


def warm_up_for(tlb: str, models: Sequence[str], model_paths: Sequence[Path] = ()) -> int:
    """The walks before each burst that these need."""
    options = RunOptions(tlb=tlb, models=list(models), sample=sampling.KIND).with_defaults()
    spec = spell_out(options, read_model_files(model_paths), nested=True).sample
    return int(str(spec).rpartition("warm_up=")[2])


def need_ordered_tables(models: Sequence[str]) -> bool:
    """Whether ASAP is among these specs, as typed or spelt out."""
    return any(spec.partition(":")[0].lower() in ("asap", "all") for spec in models)


def _ask(files: ModelFiles, *arguments: str) -> str:
    done = subprocess.run(
        [tools_folder(files) / "tlbtrap-spec", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="backslashreplace",
    )
    if done.returncode:
        raise TlbtrapError(done.stderr.strip() or "tlbtrap-spec failed", status=2)
    return done.stdout
