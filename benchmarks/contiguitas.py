"""`make contiguitas`: confined unmovable memory, beside stock Linux and a fixed split."""

import sys

import parts
from confinement import experiments
from tlbtrap import cli
from tlbtrap.experiments.instruments import migration
from tlbtrap.vm import threads

PARTS = {
    "fragmented": experiments.after_fragmentation,
    "burst": experiments.through_a_burst,
    "ca": experiments.with_ca_paging,
    "migration": migration.unavailable_cycles,
}

if __name__ == "__main__":
    threads.prefer_multi()
    sys.exit(cli.exit_status(lambda: parts.print_tables(PARTS, __doc__)))
