"""The one description of a run, which gives its command line and its result's configuration."""
