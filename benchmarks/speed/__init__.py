"""The parts of `make bench`. Each yields figures; docs/speed.md gives the method."""
