"""Task scenarios, written once as data and run in every language. README.md has the format."""
