"""`tlbtrap reproduce`: has the engine make an experiment's runs, and then draws its figure."""
