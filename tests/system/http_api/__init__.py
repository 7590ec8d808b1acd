"""The HTTP port. The folder is not named http, which would hide Python's own package."""
