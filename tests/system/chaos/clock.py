"""A server's wall clock, as clock_shim.cpp lets a test set it."""

import struct

from harness import program


class WallClock:
    def __init__(self, server, file):
        """Call it before the server starts."""
        self._file = file
        file.touch()
        self.set_off(0)
        server.env |= {
            "LD_PRELOAD": f"clock-shim.so {server.env.get('LD_PRELOAD', '')}",
            "LD_LIBRARY_PATH": program("clock-shim.so").parent,
            "CLOCK_SHIM_FILE": file,
        }

    def set_off(self, seconds):
        """Steps it to that far ahead of the machine's, or behind."""
        with self._file.open("r+b") as file:
            file.write(struct.pack("q", seconds))
