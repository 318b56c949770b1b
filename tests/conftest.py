"""VMs that the tests share. A VM that cannot run fails the test: nothing here skips."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from shared_vm import SharedVm
from tlbtrap import host
from tlbtrap.build import cache_dir
from tlbtrap.vm import Vm, VmOptions

pytest.register_assert_rewrite("tools.support")

KERNEL_TESTS = Path(__file__).parent / "kernel"
TWO_LANES_BYTES = 20 << 30


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="run the stress tests' long form")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "long: deselected without --long")


def pytest_xdist_auto_num_workers() -> int:
    has_room = len(os.sched_getaffinity(0)) > 1 and host.available_bytes() >= TWO_LANES_BYTES
    return 2 if has_room else 0


def pytest_itemcollected(item: pytest.Item) -> None:
    """Two fixed lanes, so that tests which share a machine meet it in the same order each time."""
    lane = "kernel" if KERNEL_TESTS in item.path.parents else "others"
    item.add_marker(pytest.mark.xdist_group(lane))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_sessionstart() -> None:
    """A shell makes its background jobs ignore Ctrl-C, and the tests' children would inherit it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _pin_the_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    """Or a test that changes HOME would move the cache, and build another kernel there."""
    monkeypatch.setenv("TLBTRAP_CACHE", str(cache_dir()))


@pytest.fixture(scope="session")
def shared_dir(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The VMs' working directory: the one folder that both host and guest can write."""
    return tmp_path_factory.mktemp("shared")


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


@pytest.fixture(autouse=True)
def _watch_shared_vms() -> Iterator[None]:
    """A late warning or a changed tunable belongs to this test, not to the next."""
    with SharedVm.watching_a_test():
        yield
