"""Faults that users of other job queues have met, each as a scenario with its right outcome."""
