"""Makes the missing points of a sweep or an experiment, on this machine or on Slurm."""
