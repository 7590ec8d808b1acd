"""One feature each, through every way of using it."""
