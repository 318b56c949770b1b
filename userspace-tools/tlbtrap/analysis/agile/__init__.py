"""Shadow and agile paging, by the two steps of the thesis. See docs/agile.md."""
