import signal
from typing import NamedTuple

import pytest

from tlbtrap import cli


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def counters(capfd):
    """Runs `tlbtrap counters` in this process."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}

    def run(*arguments) -> Done:
        capfd.readouterr()
        return Done(cli.main(["counters", *map(str, arguments)]), *capfd.readouterr())

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
