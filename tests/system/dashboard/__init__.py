"""The dashboard in a real browser. What drives it is in clients/, beside npm's packages."""
