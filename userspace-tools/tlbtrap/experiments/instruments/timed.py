"""T_ideal: a workload's time on this machine with huge pages, which the real TLB nearly covers."""

from statistics import median

from tlbtrap import pages
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue.definitions import Settings
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments.common import FIXED_WORK, has_phases, on_host, plan_of, work_of
from tlbtrap.measure import thp
from tlbtrap.timing import processor, untrapped
from tlbtrap.timing.record import Run

ROUNDS = 5
# The work is multiplied, so that it and not the initialization fills a timed run.
REPEATS, REPEATS_OF_FIXED = 50, 2


def ideal_time(settings: Settings, findings: Findings) -> None:
    processor.refuse_emulation()
    _refuse_without_huge_pages(settings)
    mhz = processor.nominal_mhz()
    findings.provenance |= {"processor": processor.model(), "mhz": mhz}
    for name in settings.workloads:
        work = _multiplied_work(name, settings)
        if work is None:
            seconds = median(run.user_s + run.system_s for run in _timed(name, settings, None)[0])
        else:
            both = _timed(name, settings, work, 0)
            working, idle = (median(run.user_s for run in runs) for runs in both)
            seconds = (working - idle) / _repeats(name)
        findings.add({"ideal_cycles": seconds * mhz * 1e6}, workload=name)


def _refuse_without_huge_pages(settings: Settings) -> None:
    """One workload that gets huge pages is enough, as `remap` never does."""
    peak = thp.NO_USAGE
    for name in settings.workloads:
        peak = untrapped.warm_up(_case(name, settings, _multiplied_work(name, settings))).peak
        if peak.huge:
            return
    cause = thp.why_none(peak, thp.system_mode())
    raise TlbtrapError(f"cannot time T_ideal, as no workload got huge pages: {cause}")


def _repeats(name: str) -> int:
    return REPEATS_OF_FIXED if name in FIXED_WORK else REPEATS


def _multiplied_work(name: str, settings: Settings) -> int | None:
    """Returns None where the work cannot be told from the initialization."""
    if not has_phases(name, settings):
        return None
    return _repeats(name) * (work_of(name, settings) or 0)


def _case(name: str, settings: Settings, work: int | None) -> untrapped.Case:
    command = plan_of(name, settings, work).command
    huge = ["--huge"] if command[0] == "gups" else []
    return untrapped.Case([*on_host(command), *huge], pages.HUGE)


def _timed(name: str, settings: Settings, *works: int | None) -> list[list[Run]]:
    cases = {str(work): _case(name, settings, work) for work in works}
    return list(untrapped.time_rounds(cases, ROUNDS).values())
