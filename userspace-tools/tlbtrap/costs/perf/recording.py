"""Counts a command with perf, and saves the counts under a header that describes the run."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tlbtrap import host, pages
from tlbtrap.costs.perf import cpu, header, reading, roles, selection
from tlbtrap.costs.perf.tool import Perf
from tlbtrap.measure import thp
from tlbtrap.storage import new_file
from tlbtrap.terminal import ui
from tlbtrap.terminal.text import printable

# A THP run gets a warning if less than this share of its anonymous memory is in huge pages.
LOW_HUGE_SHARE = 0.5


class Setup(NamedTuple):
    pages: str | None  # the page size to give the command
    guest: bool  # whether the command runs a guest, whose events are to be counted
    # The other side's page size, as the user states it: that guest's, or else our own host's.
    other_pages: str | None


def record(path: Path, command: Sequence[str], environment: Mapping[str, str], setup: Setup) -> int:
    """Count a command, save the counts at `path`, and return the command's exit status."""
    processor = cpu.detect()
    perf = Perf(processor)
    chosen = selection.select(perf, processor, guest=setup.guest)
    for remark in (*_placement_remarks(processor, setup), *chosen.remarks):
        ui.say(f"tlbtrap: {remark}")

    launcher = thp.launcher(setup.pages) if setup.pages else []
    run = perf.count(chosen.events, [*launcher, *command], environment, watch=bool(setup.pages))
    fields = {
        "command": shlex.join(command),
        "configuration": _label(setup, processor, run.memory),
        "cpu": processor.name,
        "machine": header.VIRTUAL if processor.virtual else None,
        "huge-share": f"{run.memory.share:.3f}" if setup.pages else None,
        "exit-status": str(run.status),
    }
    content = header.render(fields).encode() + run.output
    counted = reading.parse(content, "perf's output")
    new_file.write_or_show(path, content, "the counts are")

    found = roles.examine(counted, {})
    if failure := roles.describe_failure(found):
        _warn(failure)
    for warning in (*counted.warnings, *roles.starvation(counted)):
        _warn(warning)
    return run.status


def _placement_remarks(processor: cpu.Cpu, setup: Setup) -> list[str]:
    remarks = []
    if processor.pmu:
        cores = ",".join(map(str, sorted(processor.cores)))
        remarks.append(f"hybrid CPU: the command is pinned to {processor.pmu} (CPUs {cores})")
    if processor.virtual:
        remarks.append("this is a virtual machine: its walks are nested, and its PMU is virtual")
    if setup.pages and (option := _lacking_option(setup, processor)):
        remarks.append(f"the file will name no configuration, which takes {option} too")
    return remarks


def _lacking_option(setup: Setup, processor: cpu.Cpu) -> str | None:
    """Returns the option that a label still needs, if any.

    Under virtualization, a configuration has both the guest's page size and the host's.
    """
    if setup.other_pages or not (setup.guest or processor.virtual):
        return None
    return "--guest-pages" if setup.guest else "--host-pages"


def _label(setup: Setup, processor: cpu.Cpu, memory: thp.Usage) -> str | None:
    if not setup.pages or not _got_its_pages(setup.pages, memory):
        return None
    if _lacking_option(setup, processor):
        return None
    if setup.guest:
        ours = pages.SHADOW if host.kvm_uses_shadow_paging() else setup.pages
        return f"{setup.other_pages}+{ours}"
    return f"{setup.pages}+{setup.other_pages}" if setup.other_pages else setup.pages


def _got_its_pages(size: str, memory: thp.Usage) -> bool:
    if size == pages.BASE and memory.huge:
        cause = "the program had huge pages, so it allows them again with prctl()"
    elif size == pages.HUGE and not memory.huge:
        cause = f"huge pages were not used, because {thp.why_none(memory, thp.system_mode())}"
    else:
        if size == pages.HUGE and memory.share < LOW_HUGE_SHARE:
            _warn(f"only {memory.share:.0%} of the anonymous memory was in huge pages")
        return True
    _warn(f"the file is not labelled {size}: {cause}")
    return False


def _warn(text: str) -> None:
    ui.warn(printable(text))
