"""The stress tests' machines."""

import subprocess
from pathlib import Path

import pytest

from stress.machine import KINDS, Machine
from tlbtrap.build import build_tools
from tlbtrap.build.files import PROJECT
from vcpus import vcpus_apart


def pytest_collection_modifyitems(items):
    # Each machine then boots once for a module.
    places = [at for at, item in enumerate(items) if Path(__file__).parent in item.path.parents]
    for at, item in zip(places, sorted((items[at] for at in places), key=_turn), strict=True):
        items[at] = item


def _turn(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return list(KINDS).index(parameters.get("machine", "plain"))


@pytest.fixture(scope="package")
def stress_programs(shared_dir):
    tools = build_tools()
    folder = shared_dir / "stress-programs"
    folder.mkdir()
    sources = sorted((Path(__file__).parent / "mmstress").glob("*.c"))
    flags = ["-O1", "-static", "-pthread", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
    headers = ["-I", tools / "include", "-iquote", PROJECT / "userspace-tools/lib"]
    library = tools / "lib/libtlbtrap.a"
    subprocess.run(
        ["cc", *flags, *headers, *sources, library, "-o", folder / "mmstress"], check=True
    )
    return folder


@pytest.fixture(scope="package")
def stress_machines(shared_dir, stress_programs):
    pool = {name: Machine(kind, shared_dir, stress_programs) for name, kind in KINDS.items()}
    yield pool
    for machine in pool.values():
        machine.stop()


@pytest.fixture
def machine(request, stress_machines, shared_vms_stopped):
    """The plain one, or the one that an indirect parameter names. It runs until another is due."""
    chosen = stress_machines[getattr(request, "param", "plain")]
    for other in stress_machines.values():
        if other is not chosen:
            other.stop()
    chosen.start()
    with vcpus_apart():
        yield chosen
    if chosen.vm.running:
        chosen.assert_unattached()
