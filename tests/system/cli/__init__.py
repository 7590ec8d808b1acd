"""The `muster` program: a module for each subcommand, or family of them."""
