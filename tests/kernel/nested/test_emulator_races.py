"""Races in the emulator, each made likely, which a guest and its host must survive."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tlbtrap.vm import balloon, qemu

pytestmark = pytest.mark.long

LOAD = "stress-ng --temp-path /tmp --timer 1 --timer-freq 1000 --get 1 --timeout 10 && echo alive"


def test_a_guest_survives_kicks_of_its_hosts_cpus(boot_nested, monkeypatch, tmp_path):
    """A busy machine delays the emulator's own kicks. Pausing it makes many more."""
    command_line = qemu.command_line

    def with_monitor(options, *others, **keywords):
        monitor = [] if options.host else ["-qmp", f"unix:{tmp_path}/qmp,server=on,wait=off"]
        return command_line(options, *others, **keywords) + monitor

    monkeypatch.setattr(qemu, "command_line", with_monitor)
    with boot_nested({"memory": "1536M"}, memory="512M") as guest, ThreadPoolExecutor() as pool:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(f"{tmp_path}/qmp")
        load, kicks = pool.submit(guest.sh, LOAD), 0
        with closing(balloon.Monitor(connection)) as monitor:
            while not load.done():
                monitor.call("stop")
                monitor.call("cont")
                kicks += 1
        assert "alive" in load.result() and kicks > 1000


def test_a_guest_survives_fpu_loads_on_its_hosts_other_cpus(boot_nested):
    """Each of those rewrites the flags of the emulator's first CPU, without a lock."""
    with boot_nested({"memory": "1536M"}, memory="512M") as guest:
        guest.sh("fpu_and_exits 10 & fpu_and_exits 10; wait $!")
        threads = guest.vm.on_host(f"cat /proc/{guest.vm.qemu_pid}/task/*/status")
    masks = re.findall(r"^Cpus_allowed:\s+(\w+)$", threads, re.MULTILINE)
    assert masks.count("6") > guest.vm.options.cpus
