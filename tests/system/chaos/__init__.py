"""scripts/chaos: real nodes under faults, under overload and over time. See docs/chaos.md."""
