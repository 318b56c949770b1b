"""The definitions of the experiments, and the files that keep what their runs found."""
