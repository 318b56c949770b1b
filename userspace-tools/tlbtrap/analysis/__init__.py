"""Analyses apart from a run's report: agile paging, the scan of memory, and cachegrind."""
