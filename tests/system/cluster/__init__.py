"""Clusters of real processes, under load, through crashes, partitions and changes of members."""
