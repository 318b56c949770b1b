"""`tlbtrap reproduce`: has the scheduler make an experiment's runs, and then draws its figure."""
