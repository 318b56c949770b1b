"""What the patches cost a program that nobody traps, against the unpatched kernel."""

from collections.abc import Iterator

from speed import guests
from speed.figures import Figure, at_most
from tlbtrap import build
from tlbtrap.experiments.lab.runner import Runner

PAGES = 16384
ROUNDS = 5

OPERATIONS = {
    "write_fault": "demand-zero fault",
    "read_fault": "zero-page fault",
    "fork": "fork",
    "munmap": "munmap",
}


def against_stock() -> Iterator[Figure]:
    with guests.boot(counting=True, kernel=build.build_stock_kernel()) as guest:
        stock = costs_per_page(guest, ROUNDS)
    with guests.boot(counting=True) as guest:
        patched = costs_per_page(guest, ROUNDS)
    for key, operation in OPERATIONS.items():
        name = f"{operation}, patched / stock"
        yield Figure(name, at_most(1.03), guests.label(guest), patched[key], stock[key], "a page")


def costs_per_page(guest: Runner, rounds: int, *, huge: bool = False) -> dict[str, list[float]]:
    guest.plain(["mm-cost", f"{PAGES * 4}K", str(rounds), *["huge"] * huge])
    values = guest.output_values()
    return {key: [total / PAGES for total in values[f"{key}_ns"]] for key in OPERATIONS}
