"""A quick, seeded run of each fuzzing harness of the host. It is here to share replay's objects."""

import subprocess

import pytest

from fuzz import harnesses, seeds

MUTANTS = {"specs": 150, "traces": 100, "lackey": 200}


@pytest.fixture(scope="module")
def run_inputs(sanitized_trace_programs, tmp_path_factory):
    compiler, main = ["cc", "-Werror", *harnesses.SANITIZERS], [harnesses.HERE / "standalone.c"]
    harnesses.build(sanitized_trace_programs, compiler, [*harnesses.HARNESSES.values()], main)

    def run(name, inputs):
        """Returns how many of them were accepted."""
        folder = tmp_path_factory.mktemp(name)
        paths = [folder / str(number) for number in range(len(inputs))]
        for path, content in zip(paths, inputs, strict=True):
            path.write_bytes(content)
        done = subprocess.run([sanitized_trace_programs / name, *paths], capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-5000:]
        return int(done.stdout)

    return run


@pytest.mark.parametrize("name", harnesses.HARNESSES)
def test_the_seeds_are_valid_and_their_mutants_do_no_harm(run_inputs, name):
    harness = harnesses.HARNESSES[name]
    valid = list(harness.seeds())
    assert run_inputs(name, valid) == len(valid)
    mutants = list(seeds.mutated(valid, harness.words(), MUTANTS[name]))
    assert 0 < run_inputs(name, mutants) < len(mutants)
