"""The test VM: the patched kernel under QEMU, with the host's files. See docs/vm.md."""

from tlbtrap.vm.errors import VmError
from tlbtrap.vm.machine import Vm
from tlbtrap.vm.options import VmOptions, add_vm_arguments

__all__ = ["Vm", "VmError", "VmOptions", "add_vm_arguments"]
