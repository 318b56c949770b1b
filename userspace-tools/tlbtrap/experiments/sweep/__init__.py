"""Many runs from one file. See docs/experiments.md."""
