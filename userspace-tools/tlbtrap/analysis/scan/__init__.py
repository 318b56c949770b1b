"""`tlbtrap scan`: what keeps physical memory from being contiguous, read from kpageflags."""
