"""The exceptions for the ways in which the VM can fail."""

from tlbtrap.errors import TlbtrapError


class VmError(TlbtrapError):
    """The VM itself failed. A command that merely fails inside it gives a status instead."""


class VmTimeout(VmError):
    """A command outlasted its timeout, in a guest that showed no fault."""


class GuestFailure(Exception):
    """The VM cannot go on. `Vm` stops it and raises a VmError that names the console log."""


class Disconnected(GuestFailure):
    """QEMU has gone; its output or the console says why."""


class Overdue(GuestFailure):
    """A command has outlasted its timeout."""
