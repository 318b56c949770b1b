"""Shadow and agile paging, by `tlbtrap agile`."""

import subprocess
import tempfile
from pathlib import Path

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import plan_of, scheme_name
from tlbtrap.experiments.scheduling.child import TLBTRAP
from tlbtrap.results import result
from tlbtrap.results.instances import designs


def agile(settings: Settings, findings: Findings) -> None:
    options = [f"--memory={settings.memory_mib}M"]
    if settings.interval:
        options.append(f"--interval={settings.interval}")
    verb = *TLBTRAP, "agile", "--cpus=1", "--thp=never", "--model=walker"
    for name in settings.workloads:
        with tempfile.TemporaryDirectory(prefix="tlbtrap-agile-") as folder:
            command = [*verb, *options, "-o", "out", "--", *plan_of(name, settings).command]
            quiet = subprocess.DEVNULL
            if subprocess.run(command, cwd=folder, stdin=quiet, stdout=quiet).returncode:
                raise TlbtrapError(f"`tlbtrap agile` failed on {name}")
            made = result.load(Path(folder, "out"))
        findings.provenance[name] = made.provenance
        findings.add(made.counters, workload=name)
        for design in designs(made):
            findings.costs[scheme_name(design.instance, design.variant)] = dict(design.outcomes)
