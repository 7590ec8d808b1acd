"""A server's disk, as sync_shim.cpp lets a test see and break it.

A power cut keeps what a file held when its last successful sync began, and perhaps part of what has
been written since. Most files only grow. The log's are also written over, and there
each sector arrives or not by itself. Names in folders are taken to be safe.
"""

import contextlib
import os
from collections import defaultdict

from harness import program

SECTOR = 512


def waive_the_mark(server):
    """As an operator does who accepts that the log may have lost its end."""
    (server.data / "log/SYNCED").write_text("unknown\n")


class Disk:
    def __init__(self, server, folder):
        """Call it before the server starts. `folder` must be on the file system of its data."""
        self._server = server
        self._folder = folder
        self._journal = folder / "synced"
        self._journal.touch()
        server.env |= {
            "LD_PRELOAD": "sync-shim.so",
            # LD_PRELOAD itself cannot hold a path with a space in it.
            "LD_LIBRARY_PATH": program("sync-shim.so").parent,
            "SYNC_SHIM_DIR": folder,
        }

    def ignore_syncs(self):
        """Until the power is cut."""
        (self._folder / "ignore").touch()

    def fail_next_sync(self):
        (self._folder / "fail").touch()

    @contextlib.contextmanager
    def stalled(self):
        """No sync returns meanwhile."""
        (self._folder / "stall").touch()
        try:
            yield
        finally:
            (self._folder / "stall").unlink()

    def cut_power(self, surviving=lambda unsynced: 0, arrives=lambda sector: False):
        """Kills the server, and leaves each file `surviving(n)` of the n bytes that it has grown by
        since its last sync. Of the sectors written over since then, counted from 0, it
        leaves those for which `arrives` is true.
        """
        if self._server.process is not None:
            self._server.kill()
        sizes = self._synced()
        (self._server.data / "reserve").unlink(missing_ok=True)  # It is never synced.
        for path in filter(os.path.isfile, self._server.data.rglob("*")):
            file = path.stat()
            safe = min(sizes[file.st_ino], file.st_size)
            size = safe + surviving(file.st_size - safe)
            _undo_writes(path, self._folder / f"undo-{file.st_ino}", arrives)
            os.truncate(path, size)
        self.sync_all()  # Whatever is left is on the disk now.
        if (self._folder / "ignore").exists():
            (self._folder / "ignore").unlink()
            waive_the_mark(self._server)  # Or the node would notice that its disk has lied.

    def sync_all(self):
        """Takes all that the stopped server's folder holds to be safe."""
        lines = []
        for path in filter(os.path.isfile, self._server.data.rglob("*")):
            file = path.stat()
            self._pin(path, file.st_ino)
            lines.append(f"{file.st_ino} {file.st_size}\n")
        self._journal.write_text("".join(lines))
        for undo in self._folder.glob("undo-*"):
            undo.unlink()
        for pin in self._folder.glob("[0-9]*"):
            if pin.stat().st_nlink == 1:
                pin.unlink()  # Of a deleted file, which the journal no longer names.

    def _pin(self, path, inode):
        if not (self._folder / str(inode)).exists():
            os.link(path, self._folder / str(inode))

    def _synced(self):
        sizes = defaultdict(int)
        *whole_lines, _ = self._journal.read_text().split("\n")
        for line in whole_lines:
            inode, size = map(int, line.split())
            sizes[inode] = max(size, sizes[inode])
        assert sizes, "the shim saw no sync at all"
        return sizes


def _undo_writes(path, undo, arrives):
    if not undo.exists():
        return
    synced = {}
    with undo.open("rb") as notes:
        while (line := notes.readline()).endswith(b"\n"):
            start, size = map(int, line.split())
            old = notes.read(size)
            # If the note is cut short, so was the process, before the write.
            for offset in range(0, size if len(old) == size else 0, SECTOR):
                synced.setdefault(start + offset, old[offset:offset + SECTOR])
    with path.open("r+b") as file:
        changed = [(offset, old) for offset, old in sorted(synced.items())
                   if os.pread(file.fileno(), len(old), offset) != old]
        for number, (offset, old) in enumerate(changed):
            if not arrives(number):
                os.pwrite(file.fileno(), old, offset)
