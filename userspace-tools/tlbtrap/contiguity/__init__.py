"""Measures how contiguous a program's memory is, or the free memory. See docs/contiguity.md."""
