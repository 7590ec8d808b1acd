"""What each feature costs through each interface, with small and large values."""
