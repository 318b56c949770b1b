"""Trap a real program's TLB misses and feed them to models of MMU hardware."""

__version__ = "0.1.0"
