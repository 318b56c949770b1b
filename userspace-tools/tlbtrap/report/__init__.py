"""Presents results and their costs as tables, CSV, JSON and an HTML page."""
