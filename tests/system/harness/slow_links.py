"""Links with a bandwidth and a delay between nodes on loopback. They need no privileges."""

import contextlib
import queue
import socket
import threading
import time


class SlowLinks:
    """Each connection carries `rate` bytes a second each way, `delay` seconds late.

    Like a proxy in real life, it takes whatever it is given, so only a sender's own restraint keeps
    its small messages from queueing behind large ones. `carried` counts all bytes. Use it in a
    `with`.
    """

    def __init__(self, rate, delay):
        self.rate, self.delay = rate, delay
        self.carried = 0
        self._lock = threading.Lock()
        self._sockets = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def put_before(self, node):
        """Has the others reach a node through these links, from its next start."""
        listener = socket.create_server(("127.0.0.1", 0))
        self._sockets.append(listener)
        node.cluster_address = f"127.0.0.1:{listener.getsockname()[1]}"
        node.flags += ["--advertise", node.cluster_address]
        _in_background(self._accept, listener, node.cluster_port)
        return node

    def _accept(self, listener, port):
        while True:
            caller, _ = listener.accept()
            try:
                called = socket.create_connection(("127.0.0.1", port))
            except ConnectionError:
                caller.close()
                continue
            self._sockets += [caller, called]
            for source, sink in (caller, called), (called, caller):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                on_the_way = queue.SimpleQueue()
                _in_background(self._take, source, on_the_way)
                _in_background(self._give, sink, on_the_way)

    def _take(self, source, on_the_way):
        free_at = 0
        try:
            while data := source.recv(1 << 16):
                with self._lock:
                    self.carried += len(data)
                free_at = max(free_at, time.monotonic()) + len(data) / self.rate
                on_the_way.put((free_at + self.delay, data))
        finally:
            on_the_way.put(None)

    def _give(self, sink, on_the_way):
        for due, data in iter(on_the_way.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


def _in_background(work, *arguments):
    """Until one of its sockets is closed."""
    def run():
        with contextlib.suppress(OSError):
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
