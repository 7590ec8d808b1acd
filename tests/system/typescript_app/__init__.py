"""The TypeScript client's applications: typed jobs and actors, muster-node, and the test helper."""
