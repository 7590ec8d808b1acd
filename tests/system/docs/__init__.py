"""The docs say what is so: their commands run, and their links lead somewhere."""
