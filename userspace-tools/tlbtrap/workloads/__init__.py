"""The programs that experiments and benchmarks run, with their seeded inputs."""
