"""Guests that are prepared for a measurement, and the commands that are run in them."""
