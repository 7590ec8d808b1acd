"""How much a running node has on its disk."""

import contextlib


def megabytes(folder):
    """Of the files in a folder, some of which may go meanwhile."""
    size = 0
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / 2**20
