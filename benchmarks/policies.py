"""`make policies`: compare the paging policies, and check what each is meant to achieve."""

import sys

import parts
from paging import contiguity, costs
from tlbtrap import cli
from tlbtrap.terminal import ui
from tlbtrap.vm import threads

PARTS = {
    "plain": contiguity.without_pressure,
    "hog": contiguity.under_a_hog,
    "concurrent": contiguity.at_once,
    "scattered": contiguity.scattered,
    "bloat": costs.bloat,
    "latency": costs.latency,
    "faults": costs.fault_cost,
}


def main() -> int:
    threads.prefer_multi()
    rows = [["target", "figure", ""]]
    for name in parts.choose(PARTS, __doc__):
        ui.say(f"Measuring {name}")
        part = PARTS[name]()
        print(parts.markdown(part.rows), end="\n\n", flush=True)
        rows += [[f.claim, f.figures, "met" if f.holds else "MISSED"] for f in part.findings]
    print(parts.markdown(rows))
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
