"""Reads and interprets the hardware counts of `perf stat`. See docs/overhead.md."""

from tlbtrap.costs.perf.events import ROLES
from tlbtrap.costs.perf.options import add_event_argument, chosen_events
from tlbtrap.costs.perf.reading import PerfFile, read
from tlbtrap.costs.perf.roles import Quantities, quantities

__all__ = [
    "ROLES",
    "PerfFile",
    "Quantities",
    "add_event_argument",
    "chosen_events",
    "quantities",
    "read",
]
