"""The project's own scripts, and the layout of its source."""
