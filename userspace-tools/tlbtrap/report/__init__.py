"""Results and their costs as tables, exports and a page."""
