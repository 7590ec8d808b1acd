"""Measures Muster beside its peers. scripts/bench runs it; docs/performance.md has the method."""
