"""What the policies cost: memory that is never used, and the time of faults."""

from statistics import median

from speed import guests, unattached
from tlbtrap.experiments.lab import aged
from tlbtrap.experiments.lab.aged import Case, Finding, Part
from tlbtrap.experiments.lab.runner import Runner
from tlbtrap.workloads import suite

GIB = 1 << 30
MIB_PAGES = 256
# It sizes its table beyond what it fills.
BLOATING = "hashjoin"


def bloat() -> Part:
    plan = suite.plan(BLOATING, GIB)
    cases = {"4 KiB pages": Case(plan, "default", "never")}
    cases |= {paging: Case(plan, paging) for paging in ("default", "ca", "promote", "eager")}
    mib = {k: one.peak["footprint_pages"] / MIB_PAGES for k, one in aged.run(cases).items()}
    extra = {name: size - mib["4 KiB pages"] for name, size in mib.items()}
    rows = [[BLOATING, "peak footprint, MiB", "bloat, MiB"]]
    rows += [[name, f"{mib[name]:,.1f}", f"{extra[name]:,.1f}"] for name in cases]
    # Where the allocator's arrays start within a huge page differs from run to run.
    alike = abs(mib["ca"] - mib["default"]) <= 0.01 * mib["default"]
    findings = [
        Finding("ca has THP's bloat, to 1% of the footprint", f"{extra['ca']:,.1f} MiB", alike),
        Finding(
            "eager's bloat shows", f"{extra['eager']:,.1f} MiB", mib["eager"] > 1.01 * mib["ca"]
        ),
    ]
    return Part(rows, findings)


def latency() -> Part:
    policies = ("default", "ca", "eager")
    with aged.boot(counting=True) as guest:
        aged.set_thp(guest, "always")
        found = {paging: aged.faults(guest, paging, BLOATING, GIB) for paging in policies}

    keys = ("pooled", "pooled.total_ns", "pooled.p50_ns", "pooled.p99_ns", "pooled.max_ns")
    rows = [[BLOATING, "events", "instructions in all", "median", "99%", "most"]]
    rows += [[paging, *(f"{found[paging][key]:,}" for key in keys)] for paging in policies]
    ratio = found["eager"]["pooled.p99_ns"] / found["default"]["pooled.p99_ns"]
    return Part(rows, [Finding("eager's tail latency shows", f"{ratio:,.1f}x", ratio >= 2)])


def fault_cost() -> Part:
    rows = [["instructions in a fault", "default", "ca"]]
    findings = []
    with guests.boot(counting=True) as guest:
        for name, mode, pages in (("4 KiB", "never", 1), ("2 MiB", "always", 512)):
            aged.set_thp(guest, mode)
            default, ca = (pages * _cost_of_a_page(guest, p, pages) for p in ("default", "ca"))
            rows.append([name, f"{default:,.0f}", f"{ca:,.0f}"])
            claim = f"a {name} fault of ca is within 5% of default's"
            findings.append(Finding(claim, f"{ca / default - 1:+.1%}", ca <= 1.05 * default))
    return Part(rows, findings)


def _cost_of_a_page(guest: Runner, paging: str, fault_pages: int) -> float:
    guest.call("sh", "-c", f"echo {paging} >/proc/sys/vm/paging_policy")
    return median(unattached.costs_per_page(guest, 3, huge=fault_pages > 1)["write_fault"])
