"""Self-ballooning: scattered free memory goes to the VMM, and comes back as one new run."""

import json
import socket
import time
from typing import TYPE_CHECKING, Any

from tlbtrap.vm.errors import VmError

if TYPE_CHECKING:
    from tlbtrap.vm.machine import Vm

BLOCK_MIB = 128  # the smallest block of memory that Linux can bring online
STALL_SECONDS = 60
POLL_SECONDS = 0.2
# The timeout of _ONLINE, far above the time of its 300 tries. The user's --timeout does not apply,
# because that is for the user's command.
ONLINE_SECONDS = 900

_ONLINE = """cd /sys/devices/system/memory
size=$((0x$(cat block_size_bytes))); wanted=$(({size} / size))
for try in $(seq 300); do
    [ $(grep -lx offline memory*/state | wc -l) -ge $wanted ] && break; sleep 0.2
done
for state in $(grep -lx offline memory*/state); do
    echo online_movable >$state; wanted=$((wanted - 1))
done
[ $wanted -le 0 ]"""


class Monitor:
    """A client of QEMU's machine protocol (QMP), which sends a line of JSON each way."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(STALL_SECONDS)
        self._connection = connection
        self._lines = connection.makefile("rb")
        self._greeted = False

    def close(self) -> None:
        self._lines.close()
        self._connection.close()

    def call(self, command: str, **arguments: Any) -> Any:
        if not self._greeted:
            self._greeted = True
            self.call("qmp_capabilities")
        try:
            self._connection.sendall(
                json.dumps({"execute": command, "arguments": arguments}).encode()
            )
            for reply in map(json.loads, self._lines):
                if "error" in reply:
                    raise VmError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        except OSError as error:
            raise VmError(f"QEMU's monitor failed: {error}") from None
        raise VmError("QEMU's monitor has closed")


def arguments(memory_mib: int, balloon_mib: int) -> list[str]:
    return [
        *("-m", f"{memory_mib}M,slots=1,maxmem={memory_mib + balloon_mib}M"),
        *("-device", "virtio-balloon-pci", "-mon", "chardev=monitor,mode=control"),
    ]


def exchange(vm: "Vm", monitor: Monitor, size: int) -> None:
    """Balloon `size` bytes out, and hot-add as many."""
    actual = monitor.call("query-balloon")["actual"]
    target, deadline = actual - size, time.monotonic() + STALL_SECONDS
    monitor.call("balloon", value=target)
    while actual > target:
        time.sleep(POLL_SECONDS)
        before, actual = actual, monitor.call("query-balloon")["actual"]
        if actual < before:
            deadline = time.monotonic() + STALL_SECONDS
        elif time.monotonic() > deadline:
            lacking = (actual - target) >> 20
            raise VmError(f"--self-balloon: the guest has {lacking:,} MiB too little free memory")

    monitor.call("object-add", **{"qom-type": "memory-backend-ram", "id": "added", "size": size})
    monitor.call("device_add", driver="pc-dimm", memdev="added")
    done = vm.run(["sh", "-ec", _ONLINE.format(size=size)], timeout=ONLINE_SECONDS)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip() or "it did not appear"
        raise VmError(f"--self-balloon: the new memory is not online: {reason}")
