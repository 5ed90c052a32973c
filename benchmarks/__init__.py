"""Benchmarks. Each compares whole commands within one run; docs/performance.md has the method."""
