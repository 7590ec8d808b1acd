"""A host name with several loopback addresses, for the programs that a test starts."""

import contextlib
import socket
import socketserver
import threading

NAME = "nodes.test"


def resolving(folder, *addresses):
    """The variables with which a program finds those addresses for NAME, in that order."""
    hosts = folder / f"hosts-{'-'.join(addresses)}"
    hosts.write_text("".join(f"{address} {NAME}\n" for address in addresses))
    return {
        "LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": hosts,
        # A sanitizer's library cannot be bound deeply.
        "NSS_WRAPPER_DISABLE_DEEPBIND": 1,
    }


class _CutOff(socketserver.BaseRequestHandler):
    """As a node without its majority, to a client that sends one small command at a time."""

    def handle(self):
        with contextlib.suppress(ConnectionError):
            while command := self.request.recv(1 << 16):
                self.request.sendall(
                    b"+PONG\r\n" if b"PING" in command else b"-UNAVAILABLE no leader\r\n")


@contextlib.contextmanager
def behind_bad_addresses(server, folder):
    """Gives the variables that lead to `server` by a name whose first addresses are a dead node, a
    frozen one and one that is cut off."""
    with socket.create_server(("127.0.0.3", server.port)), \
            socketserver.ThreadingTCPServer(("127.0.0.4", server.port), _CutOff) as cut_off:
        cut_off.daemon_threads = True
        threading.Thread(target=cut_off.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield resolving(folder, "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.1") | {
                "MUSTER_SERVER": f"{NAME}:{server.port}"}
        finally:
            cut_off.shutdown()


def start_with_certificate(new_server, muster, folder):
    """A node whose certificate is for NAME alone, and the file of its authority."""
    muster("certs", NAME, "--dir", folder / "certs")
    files = f'{{"cert": "{folder}/certs/{NAME}.pem", "key": "{folder}/certs/{NAME}.key"}}'
    return new_server("--tls", files, "--shards", 1), folder / "certs/ca.pem"
