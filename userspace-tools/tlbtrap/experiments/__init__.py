"""Many runs from one data file: a user's sweep, or one of the experiments that tlbtrap ships.

Each kind turns its file into points, and scheduling/ makes the points that are missing.
"""
