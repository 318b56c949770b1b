"""`tlbtrap reproduce`: makes the runs in benchmarks/experiments, and draws their figures."""
