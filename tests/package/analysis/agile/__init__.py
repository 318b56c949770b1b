"""Shadow and agile paging, on made-up traces. Nothing here needs a VM."""
