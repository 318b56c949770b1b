"""Builds the simulation, which takes millions of steps and so is optimized."""

import os
import subprocess
from pathlib import Path

import pytest

from tlbtrap import details
from tlbtrap.build import build_tools
from tlbtrap.build.tools import SOURCE_FLAGS
from tlbtrap.results.result import Configuration, Result

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def simulation(tmp_path_factory):
    program = tmp_path_factory.mktemp("sampling") / "simulate"
    replay = build_tools() / "lib/tlbtrap-replay.o"
    # The replay tool in one piece has the emulator; its own main() and note() give way.
    own = program.with_name("replay.o")
    subprocess.run(["objcopy", "-Wmain", "-Wnote", replay, own], check=True)
    flags = "-std=gnu11", "-O2", "-Wall", "-Werror", *SOURCE_FLAGS
    sources = HERE / "simulate.c", own, build_tools() / "lib/libtlbtrap.a"
    subprocess.run([os.environ.get("CC", "cc"), *flags, *sources, "-o", program], check=True)
    return program


@pytest.fixture(scope="session")
def simulate(simulation):
    """Returns the exact counters, and a result for each seed."""

    def run(pattern, steps, seeds=12, *, threads=1, remap_every=0, **specs):
        specs = {"tlb": "broadwell", "models": "range spot segment", "sample": "bursts"} | specs
        arguments = pattern, steps, seeds, threads, remap_every, *specs.values()
        output = subprocess.check_output([simulation, *map(str, arguments)], text=True)
        how = Configuration(
            command=[pattern],
            tlb=specs["tlb"],
            models=specs["models"].split(),
            engine="precise",
            sample=specs["sample"],
        )
        exact, *sampled = (
            Result(how, {}, details.parse_report(f"\n{text.split('[')[0]}")[1], details.parse(text))
            for text in output.split("[run]\n")[1:]
        )
        return exact.counters, sampled

    return run
