"""How contiguous each policy makes memory, from pagemap."""

from statistics import fmean

from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.aged import Case, Finding, Part
from tlbtrap.workloads import suite

GIB = 1 << 30
# Three quarters of what the hog leaves of the guest's 4 GiB.
HOGGED_SIZE = 3 * GIB // 2


def without_pressure() -> Part:
    policies = ("default", "ca")
    cases = {(w, p): Case(suite.plan(w, GIB), p) for w in suite.WORKLOADS for p in policies}
    found = aged.run(cases)
    columns = {
        "default": [found[w, "default"].average["mappings_99"] for w in suite.WORKLOADS],
        "ca": [found[w, "ca"].average["mappings_99"] for w in suite.WORKLOADS],
        "ideal": [found[w, "ca"].average["ideal.mappings_99"] for w in suite.WORKLOADS],
        "default, at the peak": [found[w, "default"].peak["mappings_99"] for w in suite.WORKLOADS],
        "ca, at the peak": [found[w, "ca"].peak["mappings_99"] for w in suite.WORKLOADS],
    }
    default, ca = (fmean(columns[policy]) for policy in policies)
    findings = [
        Finding("ca needs at most 27 mappings for 99%", f"{ca:,.1f}", ca <= 27),
        Finding("and 10 times fewer than default", f"{default / ca:,.1f}x", default >= 10 * ca),
    ]
    return Part(_by_workload("mappings for 99%", columns), findings)


def under_a_hog() -> Part:
    policies = ("default", "ca", "eager")
    cases = {(w, p): Case(suite.plan(w, HOGGED_SIZE), p) for w in suite.WORKLOADS for p in policies}
    found = aged.run(cases, hog_percent=50)
    columns = {p: [found[w, p].average["coverage_128"] for w in suite.WORKLOADS] for p in policies}
    columns["ideal"] = [found[w, "ca"].average["ideal.coverage_128"] for w in suite.WORKLOADS]
    _, ca, eager, ideal = map(fmean, columns.values())
    findings = [
        Finding("with a 50% hog, 128 mappings of ca cover 94%", f"{ca:.1f}%", ca >= 94),
        Finding("within 5 points of the ideal", f"{ideal - ca:.1f} points", ideal - ca <= 5),
        Finding("and ahead of aligned eager", f"{ca - eager:+.1f} points", ca > eager),
    ]
    return Part(_by_workload("% in 128 mappings", columns), findings)


def _by_workload(title: str, columns: dict[str, list[float]]) -> list[list[str]]:
    rows = [*zip(suite.WORKLOADS, *columns.values(), strict=True)]
    rows.append(("mean", *map(fmean, columns.values())))
    return [[title, *columns], *([name, *map("{:,.1f}".format, rest)] for name, *rest in rows)]


def at_once() -> Part:
    program, gups = suite.plan("xslookup", GIB), suite.plan("gups", GIB)
    threaded = suite.Plan((*gups.command, "--threads=8"))
    pairs = {
        "two xslookup": (Case(program, ""), Case(program, "", copies=2)),
        "gups with 8 threads": (Case(gups, ""), Case(threaded, "")),
    }
    policies = ("default", "ca")
    cases = {
        (name, paging, together): pair[together]._replace(paging=paging)
        for name, pair in pairs.items()
        for paging in policies
        for together in (0, 1)
    }
    needed = {key: one.average["mappings_99"] for key, one in aged.run(cases).items()}
    rows = [["mappings for 99%", "default, alone", "default", "ca, alone", "ca"]]
    findings = []
    for name in pairs:
        rows.append([name, *(f"{needed[name, p, n]:,.1f}" for p in policies for n in (0, 1))])
        ratio = needed[name, "ca", 1] / needed[name, "ca", 0]
        findings.append(Finding(f"{name}: ca within 2x of alone", f"{ratio:.2f}x", ratio <= 2))
    return Part(rows, findings)


def scattered() -> Part:
    plan = suite.Plan(("gups", "--size=1G", "--touch=scattered"))
    # A small one would only ever take back its own pages, from a per-CPU list.
    company = {"alone": "", "beside a competitor": "gups --size=512M --updates=0"}
    policies = ("default", "ca", "reserve", "ca+reserve")
    cases = {(p, c): Case(plan, p, "never", beside=company[c]) for p in policies for c in company}
    # With a second zone, the two might never meet.
    needed = {key: one.peak["mappings_99"] for key, one in aged.run(cases, memory="2G").items()}
    rows = [["mappings for 99%, once all is touched", *company]]
    rows += [[paging, *(f"{needed[paging, c]:,.0f}" for c in company)] for paging in policies]
    most = max(needed["ca+reserve", c] for c in company)
    claim = "scattered 4 KiB pages: ca+reserve needs at most 32 mappings"
    return Part(rows, [Finding(claim, f"{most:,.0f}", most <= 32)])
