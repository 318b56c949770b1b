"""One machine on each kernel serves all of these tests: see arena.py."""

from contextlib import contextmanager

import pytest

from kernel.paging.arena import CGROUPS, Arena


@pytest.fixture(scope="package")
def default_machine(shared_dir, programs):
    with Arena(shared_dir, programs) as machine:
        yield machine


@pytest.fixture(scope="package")
def debug_machine(shared_dir, programs):
    with Arena(shared_dir, programs, debug_kernel=True) as machine:
        yield machine


@pytest.fixture
def arena(default_machine):
    default_machine.clear()
    return default_machine


@pytest.fixture
def debug_arena(debug_machine):
    debug_machine.clear()
    return debug_machine


@contextmanager
def cgroup(guest, limit="max"):
    """A new one, to which nothing is charged. Yields its folder."""
    group = guest.sh(
        f"group=$(mktemp -d -p {CGROUPS}); echo $1 >$group/memory.max; echo $group", limit
    )
    try:
        yield group.strip()
    finally:
        if guest.vm.running:
            guest.sh(f"rmdir {group}")
