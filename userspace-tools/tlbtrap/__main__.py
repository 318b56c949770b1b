"""Runs the command line as `python -m tlbtrap`."""

import sys

from tlbtrap.cli import main

sys.exit(main())
