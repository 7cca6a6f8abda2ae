"""The benchmark. See docs/benchmark.md."""
