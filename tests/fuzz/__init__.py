"""Fuzzing of everything that tlbtrap parses. docs/contributing.md describes it."""
