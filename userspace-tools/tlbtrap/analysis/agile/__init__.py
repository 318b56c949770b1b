"""Models shadow and agile paging by the two steps of Gandhi's thesis. See docs/models/agile.md."""
