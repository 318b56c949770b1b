"""Many runs from one file. See docs/sweep.md."""
