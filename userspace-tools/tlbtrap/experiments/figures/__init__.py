"""Turns the records of runs into tables, verdicts and plots."""
