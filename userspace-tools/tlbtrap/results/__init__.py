"""A trapped run's result: its file, its models, and how far its figures can be trusted."""
