"""Benchmarks that compare whole commands. docs/reference/performance.md has the method."""
