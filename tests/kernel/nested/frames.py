"""Two-dimensional translations from the guest's pagemap and the host's, with no help from KVM."""

from array import array

from kernel.pagemap import FRAME_MASK, PRESENT
from tlbtrap.vm.options import mebibytes


def of_process(vm, pid, start, size):
    """The frame of each present page, by its number from `start`."""
    span = f"skip={start >> 9}", f"count={size >> 9}", "iflag=skip_bytes,count_bytes"
    done = vm.run(["dd", f"if=/proc/{pid}/pagemap", "bs=64K", "status=none", *span])
    assert done.returncode == 0, done.stderr
    entries = enumerate(array("Q", done.stdout))
    return {page: entry & FRAME_MASK for page, entry in entries if entry & PRESENT}


def _memory_in_qemu(vm):
    """QEMU's PID, and the start and size of the guest's memory, if that is below the I/O gap."""
    size, pid = mebibytes(vm.options.memory) << 20, vm.qemu_pid
    spans = (
        line.split()[0].split("-") for line in vm.on_host(f"cat /proc/{pid}/maps").splitlines()
    )
    [start] = [int(low, 16) for low, high in spans if int(high, 16) - int(low, 16) == size]
    return pid, start, size


def of_guest(vm):
    """The host's frame for each of the guest's."""
    return of_process(vm.host_vm, *_memory_in_qemu(vm))


def migrate(guest, guest_frames):
    """The host moves each to its other node."""
    pid, start, _ = _memory_in_qemu(guest.vm)
    addresses = array("Q", (start + (frame << 12) for frame in guest_frames)).tobytes()
    done = guest.vm.host_vm.run([guest.programs / "change_node", str(pid)], input=addresses)
    assert done.returncode == 0, done.stderr


def joined(vm, pid, start, size):
    in_host = of_guest(vm)
    return {page: in_host[frame] for page, frame in of_process(vm, pid, start, size).items()}
