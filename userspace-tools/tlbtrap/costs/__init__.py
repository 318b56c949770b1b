"""Turns counts into costs: what translation costs each result, and would under each scheme."""
