"""`muster work`: commands as handlers, the subcommands of their steps, and long-lived children."""
