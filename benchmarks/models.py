"""`make models`: the figures of the models that `tlbtrap reproduce` does not draw."""

import sys

import parts
from hardware import reach
from tlbtrap import cli
from tlbtrap.experiments.instruments import fills, full_caches

PARTS = {
    "fills": fills.against_own_rates,
    "pressure": full_caches.against_full_traces,
    "coalescing": reach.coalescing,
    "escape": reach.false_positives,
}

if __name__ == "__main__":
    sys.exit(cli.exit_status(lambda: parts.print_tables(PARTS, __doc__)))
