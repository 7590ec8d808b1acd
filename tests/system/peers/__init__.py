"""Clusters that are founded with `--peers`."""
