"""`tlbtrap scan`: finds in kpageflags what keeps physical memory from being contiguous."""
