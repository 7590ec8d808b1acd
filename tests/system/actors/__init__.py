"""Durable actors on worker nodes, through the faults of a real cluster."""
