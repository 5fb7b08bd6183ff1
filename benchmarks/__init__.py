"""kanode beside its rivals, on the same work. Run ``python -m benchmarks --help``."""
