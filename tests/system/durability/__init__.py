"""Answered means kept: through crashes, power cuts, failing disks and dying actors."""
