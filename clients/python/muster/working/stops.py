"""The reasons for which a handler is told to stop. All but one are `muster work --keep`'s words."""

CANCELLED = "cancelled"
LEASE_LOST = "lease-lost"
#: It could not be renewed, and has not quite run out.
LEASE_LAPSING = "lease-lapsing"
MAX_RUN = "max-run"
GRACE_OVER = "grace-over"

#: After these the job is no longer this worker's.
LOST = (CANCELLED, LEASE_LOST)
