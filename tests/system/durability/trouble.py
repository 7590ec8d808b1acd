"""The troubles that trouble_shim.cpp can give a server's files."""

import contextlib
import os

from harness import program


class Trouble:
    def __init__(self, server):
        """Call it before the server starts."""
        self._folder = server.data.with_name(f"trouble-{server.port}")
        self._folder.mkdir()
        (self._folder / "data").symlink_to(server.data)
        server.env |= {
            "LD_PRELOAD": "trouble-shim.so",
            "LD_LIBRARY_PATH": program("trouble-shim.so").parent,
            "TROUBLE_SHIM_DIR": self._folder,
        }

    @contextlib.contextmanager
    def slow_state(self):
        """RocksDB can finish no file meanwhile. The log goes on."""
        (self._folder / "slow-state").touch()
        try:
            yield
        finally:
            (self._folder / "slow-state").unlink()

    def make_unreadable(self, path):
        os.link(path, self._folder / "unreadable")

    def set_quota(self, size):
        (self._folder / "next-quota").touch()
        os.truncate(self._folder / "next-quota", size)
        (self._folder / "next-quota").rename(self._folder / "quota")

    def lift_quota(self):
        (self._folder / "quota").unlink()

    def run_out_of_files_once(self):
        (self._folder / "no-files").touch()

    def ignore_flock(self):
        (self._folder / "local-flock").touch()
