"""Identifies the processor that a timing runs on, and refuses one that QEMU emulates."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from tlbtrap import host
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp
from tlbtrap.measure.machines import tools_folder

BASE_KHZ = Path("/sys/devices/system/cpu/cpu0/cpufreq/base_frequency")

_TCG_SIGNATURE = b"TCGTCGTCGTCG"


def refuse_emulation() -> None:
    """Fail if this machine is emulated by QEMU's TCG.

    The CPU's model name gives TCG away even if its signature is hidden, or KVM runs inside it.
    """
    ask = [str(tools_folder() / thp.LAUNCHER), "--hypervisor"]
    if subprocess.check_output(ask) == _TCG_SIGNATURE or host.TCG_MODEL in model():
        raise TlbtrapError(
            "this machine is emulated by QEMU, and emulated time is not hardware time; "
            "time the command on the host"
        )


def model() -> str:
    return _cpuinfo("model name")


def nominal_mhz() -> float:
    """Returns the processor's nominal frequency.

    cpuinfo's "cpu MHz" is of no use, as it follows the load. BogoMIPS are twice the TSC's rate.
    """
    with suppress(OSError, ValueError):
        if khz := int(BASE_KHZ.read_text()):
            return khz / 1000
    return float(round(float(_cpuinfo("bogomips")) / 2))


def _cpuinfo(key: str) -> str:
    if found := re.search(rf"^{key}\s*: (.*)$", host.CPUINFO.read_text(), re.MULTILINE):
        return found[1].strip()
    raise TlbtrapError(f"{host.CPUINFO} has no '{key}'")
