"""The RESP port: Disque's protocol, what Muster adds to it, and its limits."""
