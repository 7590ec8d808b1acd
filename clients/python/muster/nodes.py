"""Failover: a command goes to the node that answered last, and to the next when that one fails."""

import os
import random
import ssl
import time
from typing import Any, Sequence

from .errors import Unavailable, Unknown
from .resp import frame
from .server import Server, parse_server
from .values import Word


class Nodes:
    def __init__(self, servers: Sequence[str], token: str | None, tls: ssl.SSLContext | None,
                 timeout: float, patience: float) -> None:
        self._listed = [parse_server(server) for server in servers]
        if not self._listed:
            raise ValueError("no server is given")
        self._token, self._tls = token, tls
        self._timeout, self._patience = timeout, patience
        self._current = 0
        self._owned = self._make_servers()

    def call(self, *words: Word, repeatable: bool, blocks: float = 0,
             timeout: float | None = None, patience: float | None = None) -> Any:
        """`repeatable` says that applying it twice does no harm; `blocks`, how long it may wait."""
        return self.pipeline([words], repeatable=repeatable, blocks=blocks, timeout=timeout,
                             patience=patience)[0]

    def pipeline(self, commands: Sequence[Sequence[Word]], *, repeatable: bool, blocks: float = 0,
                 timeout: float | None = None, patience: float | None = None) -> list[Any]:
        """As `call`, for several commands in one round trip."""
        request = b"".join(map(frame, commands))
        timeout = self._timeout if timeout is None else timeout
        deadline = time.monotonic() + (self._patience if patience is None else patience)
        doubt: Unknown | None = None
        tries = 0
        while True:
            index = self._current
            try:
                return self._servers()[index].ask(request, len(commands), timeout, blocks)
            except (Unavailable, Unknown) as failure:
                if index == self._current:
                    self._current = (index + 1) % len(self._listed)
                if isinstance(failure, Unknown):
                    doubt = failure
                tries += 1
                if doubt and not repeatable:
                    raise
                if tries % len(self._listed) == 0:
                    if time.monotonic() >= deadline:
                        raise doubt or failure
                    time.sleep(random.uniform(0.05, 0.25))

    def close(self) -> None:
        for server in self._servers():
            server.close()

    def _servers(self) -> list[Server]:
        """This process's own.

        After a fork, an inherited connection would give it another process's answers, and an
        inherited lock may be held for ever. It asks for its id, since a server that forks in C,
        as uWSGI does, runs none of Python's hooks.
        """
        process, servers = self._owned
        if process != os.getpid():
            _, servers = self._owned = self._make_servers()
        return servers

    def _make_servers(self) -> tuple[int, list[Server]]:
        return os.getpid(), [Server(*each, self._token, self._tls) for each in self._listed]
