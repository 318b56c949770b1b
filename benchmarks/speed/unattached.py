"""What the patches cost a program that nobody traps, against the unpatched kernel."""

from collections.abc import Iterator

from speed import guests
from speed.figures import Figure, at_most
from tlbtrap import build
from tlbtrap.experiments.lab import mm_costs

ROUNDS = 5


def against_stock() -> Iterator[Figure]:
    with guests.boot(counting=True, kernel=build.build_stock_kernel()) as guest:
        stock = mm_costs.per_page(guest, ROUNDS)
    with guests.boot(counting=True) as guest:
        patched = mm_costs.per_page(guest, ROUNDS)
    for key, operation in mm_costs.OPERATIONS.items():
        name = f"{operation}, patched / stock"
        yield Figure(name, at_most(1.03), guests.label(guest), patched[key], stock[key], "a page")
