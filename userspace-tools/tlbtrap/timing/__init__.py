"""Finds the cost of a page walk by timing, for machines without counters. See docs/overhead.md."""

from tlbtrap.timing.cost import Declined, WalkCost, walk_cost
from tlbtrap.timing.file import FILE_NAME, load
from tlbtrap.timing.record import Timing

__all__ = ["FILE_NAME", "Declined", "Timing", "WalkCost", "load", "walk_cost"]
