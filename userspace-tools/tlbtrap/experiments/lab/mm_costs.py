"""What the memory manager's operations cost for each page, by the workload `mm-cost`."""

from tlbtrap.experiments.lab.runner import Runner

PAGES = 16384
OPERATIONS = {
    "write_fault": "demand-zero fault",
    "read_fault": "zero-page fault",
    "fork": "fork",
    "munmap": "munmap",
}


def per_page(guest: Runner, rounds: int, *, huge: bool = False) -> dict[str, list[float]]:
    """Returns each operation's cost in each round, in the unit of the guest's clock."""
    guest.plain(["mm-cost", f"{PAGES * 4}K", str(rounds), *["huge"] * huge])
    values = guest.output_values()
    return {key: [total / PAGES for total in values[f"{key}_ns"]] for key in OPERATIONS}
