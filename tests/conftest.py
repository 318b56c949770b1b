"""Which tests run, on which worker, and the VMs that they share.

A VM that cannot run fails the test: nothing here skips.
"""

import compileall
import os
import signal
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from pathlib import Path

import pytest

import tlbtrap
from shared_vm import SharedVm
from tlbtrap import host
from tlbtrap.build import cache_dir
from tlbtrap.measure.machines import tools_folder
from tlbtrap.vm import Vm, VmOptions, threads
from without_vm import WithoutVm

pytest.register_assert_rewrite("tools.support", "tools.replay.tools")

TESTS = Path(__file__).parent
KERNEL_TESTS = TESTS / "kernel"
VM_FIXTURES = {"vm", "debug_vm", "small_vm", "stress_machines"}
WITHOUT_VM = pytest.StashKey[WithoutVm]()

BYTES_PER_WORKER = 6 << 30
# Each further worker boots shared VMs of its own, and shortens the run less.
MAX_WORKERS = 8


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="also collect the tests of `make stress`")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[WITHOUT_VM] = WithoutVm()
    config.add_cleanup(config.stash[WITHOUT_VM].close)


def pytest_sessionstart() -> None:
    # A shell makes its background jobs ignore Ctrl-C, and the tests' children would inherit it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # vCPUs that took turns on a busy machine would run none of the races that are tested.
    os.environ[threads.VARIABLE] = threads.MULTI
    # A guest cannot write bytecode, and would take seconds to compile the package at each start.
    compileall.compile_dir(Path(tlbtrap.__file__).parent, quiet=1)


def pytest_xdist_auto_num_workers(config: pytest.Config) -> int:
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    if config.getoption("markexpr") != "not vm":
        workers = min(workers, host.available_bytes() // BYTES_PER_WORKER)
    return workers if workers > 1 else 0


def pytest_itemcollected(item: pytest.Item) -> None:
    if KERNEL_TESTS in item.path.parents or VM_FIXTURES & set(getattr(item, "fixturenames", ())):
        item.add_marker(pytest.mark.vm)
    # A worker takes a whole group, so the fixtures of a module or a named group are made once.
    if not item.get_closest_marker("xdist_group"):
        item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.hookimpl(trylast=True)  # after any shuffle, whose order the stable sort keeps
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]

    groups: dict[str, list[pytest.Item]] = {}
    for item in items:
        marks = sorted(str(mark.args or mark.kwargs) for mark in item.iter_markers("xdist_group"))
        groups.setdefault(" ".join(marks), []).append(item)
    items[:] = [item for group in sorted(groups.values(), key=_turn) for item in group]


def _turn(group: list[pytest.Item]) -> tuple[bool, bool]:
    """Long groups start first, so that short ones are left to even out the workers at the end.

    The long ones are those with a VM, and above all those in which several modules share one.
    """
    needs_vm = any(item.get_closest_marker("vm") for item in group)
    return not needs_vm, len({item.path for item in group}) == 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """A hook, unlike a fixture, also covers the fixtures of wider scopes."""
    allowed = item.get_closest_marker("vm")
    with nullcontext() if allowed else item.config.stash[WITHOUT_VM].in_force():
        return (yield)


@pytest.fixture(autouse=True)
def _blame_an_attempt_to_start_qemu(pytestconfig: pytest.Config) -> Iterator[None]:
    yield
    pytestconfig.stash[WITHOUT_VM].check()


@pytest.fixture(autouse=True)
def _pin_the_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    """Or a test that changes HOME would move the cache, and build another kernel there."""
    monkeypatch.setenv("TLBTRAP_CACHE", str(cache_dir()))


@pytest.fixture(autouse=True)
def _watch_shared_vms() -> Iterator[None]:
    """A late warning or a changed tunable belongs to this test, not to the next."""
    with SharedVm.watching_a_test():
        yield


@pytest.fixture(scope="session")
def shared_dir(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The VMs' working directory: the one folder that both host and guest can write."""
    return tmp_path_factory.mktemp("shared")


@pytest.fixture
def workdir(shared_dir: Path) -> Path:
    """An empty folder that both the host and the shared VM can write."""
    return Path(tempfile.mkdtemp(dir=shared_dir))


@pytest.fixture(scope="session")
def sweeper(shared_dir: Path) -> Path:
    """tools/programs/sweeper.c, built against the installed headers."""
    program = Path(tempfile.mkdtemp(dir=shared_dir), "sweeper")
    flags = ["-O1", "-static", "-Wall", "-Werror", f"-I{tools_folder().parent}/include"]
    subprocess.run(["gcc", *flags, TESTS / "tools/programs/sweeper.c", "-o", program], check=True)
    return program


@pytest.fixture(scope="session")
def vm(shared_dir: Path) -> Iterator[Vm]:
    with SharedVm(shared_dir, VmOptions()) as machine:
        yield machine


@pytest.fixture(scope="session")
def debug_vm(shared_dir: Path) -> Iterator[Vm]:
    with SharedVm(shared_dir, VmOptions(debug_kernel=True)) as machine:
        yield machine


@pytest.fixture
def shared_vms_stopped() -> None:
    """For tests that need the host's memory. The next command in one boots it again."""
    for machine in SharedVm.instances:
        machine.stop()
