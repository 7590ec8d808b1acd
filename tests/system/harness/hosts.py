"""Where a server runs. For other hosts than this one, see network.py."""

import socket


class Host:
    ip = "127.0.0.1"  # As its peers know it.
    enter = ()  # The words that make a command run there.

    def connect(self, port, timeout):
        """A socket that is connected to one of its loopback ports."""
        connection = self.new_socket()
        try:
            connection.settimeout(timeout)
            connection.connect(("127.0.0.1", port))
        except OSError:
            connection.close()
            raise
        return connection

    def new_socket(self):
        return socket.socket()


THIS_HOST = Host()
