"""Measures Muster beside its peers. scripts/bench runs it; docs/benchmarks.md has the method."""
