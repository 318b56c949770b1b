"""Draws the report's charts, as separate files and inside one HTML page."""
