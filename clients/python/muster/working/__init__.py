"""A worker: it takes leases from a source, runs each handler, and reports how that ended."""
