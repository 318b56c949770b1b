"""Many runs from one definition, side by side."""
