"""Defines a run's options once, for both its command line and its result's configuration."""
