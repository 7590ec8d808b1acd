"""Hosts in network namespaces, joined by a bridge, with nftables to cut them and tc to slow them.

The bridge has a namespace of its own, so the machine's network is neither changed nor reached. No
namespace has a name: each lasts as long as a process that ends with the test, however that ends.
That process also makes the test's sockets, so that clients reach a host over its own loopback,
which no cut affects.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import threading

from .hosts import Host
from .waiting import PATIENCE

# For each byte on its stdin, it sends back its process id and a new socket.
_HOLDER = """
import os, socket
test = socket.socket(fileno=0)
while test.recv(1):
    with socket.socket() as made:
        socket.send_fds(test, [b"%d" % os.getpid()], [made.fileno()])
"""

_NEW_USER = ("unshare", "--user", "--map-root-user", "--net")


class NoNamespaces(Exception):
    """This user cannot make network namespaces here."""


class Namespace(Host):
    def __init__(self, unshare):
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(PATIENCE)
        with theirs:
            self._holder = subprocess.Popen(
                [*unshare, sys.executable, "-I", "-c", _HOLDER],
                stdin=theirs, stderr=subprocess.PIPE, text=True,
            )
        try:
            self.new_socket().close()
        except ConnectionError:
            raise NoNamespaces(self.close().strip()) from None
        self.enter = ("nsenter", "--target", str(self.pid), "--net")
        if os.readlink(f"/proc/{self.pid}/ns/user") != os.readlink("/proc/self/ns/user"):
            self.enter += ("--user", "--preserve-credentials")

    def new_socket(self):
        with self._lock:
            self._channel.sendall(b"?")
            pid, descriptors, _, _ = socket.recv_fds(self._channel, 16, 1)
        if not descriptors:
            raise ConnectionError("the namespace is gone")
        self.pid = int(pid)
        return socket.socket(fileno=descriptors[0])

    def ip_commands(self, *lines):
        self._run(_tool("ip"), "-batch", "-", script="\n".join(lines))

    def filter_input(self, rules):
        """Replaces its nftables rules."""
        chain = "".join(f"{rule};" for rule in ["type filter hook input priority 0", *rules])
        script = f"flush ruleset\ntable ip cuts {{ chain input {{ {chain} }}; }}"
        self._run(_tool("nft"), "-f", "-", script=script)

    def limit_output(self, rate):
        """To that many bytes a second, or with None, no more."""
        bucket = f"replace dev eth0 root tbf rate {rate}bps burst 64k latency 50ms"
        self._run(_tool("tc"), "-batch", "-",
                  script=f"qdisc {bucket if rate else 'delete dev eth0 root'}")

    def bytes_sent(self):
        """To other hosts, with the packets' headers."""
        with open(f"/proc/{self.pid}/net/dev") as devices:
            return next(int(line.split(":")[1].split()[8]) for line in devices if "eth0:" in line)

    def close(self):
        """Returns what its holder has complained of."""
        self._channel.close()
        return self._holder.communicate(timeout=PATIENCE)[1]

    def _run(self, *command, script):
        run = subprocess.run([*self.enter, *command], input=script + "\n", text=True,
                             capture_output=True, timeout=PATIENCE)
        assert run.returncode == 0, f"{command[0]} failed on:\n{script}\n{run.stderr}"


class Network:
    """Raises NoNamespaces if it cannot be made."""

    def __init__(self):
        self._hub = _first_namespace()
        self._hosts = []
        self._hub.ip_commands("link add name hub type bridge", "link set dev hub up")

    def add_host(self):
        host = Namespace([*self._hub.enter, "unshare", "--net"])
        self._hosts.append(host)
        link = f"host{len(self._hosts)}"
        host.ip = f"192.0.2.{len(self._hosts)}"
        self._hub.ip_commands(
            f"link add name {link} type veth peer name eth0 netns {host.pid}",
            f"link set dev {link} master hub up",
        )
        host.ip_commands(
            f"address add {host.ip}/24 dev eth0", "link set dev eth0 up", "link set dev lo up"
        )
        return host

    def renumber(self, ips):
        """Gives each host in the dict its new address, which may have been another's."""
        for host, ip in ips.items():
            host.ip = ip
            host.ip_commands("address flush dev eth0", f"address add {ip}/24 dev eth0")
        for host in self._hosts:
            host.ip_commands("neighbour flush dev eth0")

    def cut(self, some, others):
        """While it is entered, no packet passes between the two groups of hosts."""
        return self._filtered(
            {host: [f"ip saddr {_set_of(others)} drop"] for host in some}
            | {host: [f"ip saddr {_set_of(some)} drop"] for host in others}
        )

    def one_way(self, unheard, listeners):
        """While it is entered, `listeners` get no data from `unheard`, who still hear them.

        Bare acknowledgements pass, or TCP would stall in both directions. Data is told from them
        by its size, or by the flag that ends each write.
        """
        source = f"ip saddr {_set_of(unheard)}"
        rules = [f"{source} ip length > 80 drop", f"{source} tcp flags & psh != 0 drop"]
        return self._filtered({host: rules for host in listeners})

    def lossy(self, hosts, percent):
        """While it is entered, they miss that share of the packets from other hosts."""
        rule = f"iif eth0 numgen random mod 100 < {percent} drop"
        return self._filtered({host: [rule] for host in hosts})

    @contextlib.contextmanager
    def slow(self, hosts, rate):
        """While it is entered, each sends at most `rate` bytes a second, to all others together."""
        with contextlib.ExitStack() as limits:
            for host in hosts:
                host.limit_output(rate)
                limits.callback(host.limit_output, None)
            yield

    def bytes_sent(self):
        return sum(host.bytes_sent() for host in self._hosts)

    def close(self):
        for namespace in [*self._hosts, self._hub]:
            namespace.close()

    @contextlib.contextmanager
    def _filtered(self, rules):
        try:
            for host in rules:
                host.filter_input(rules[host])
            yield
        finally:
            for host in rules:
                host.filter_input([])


def _first_namespace():
    # Where only root may make a user namespace, sudo makes one that belongs to this user. Nothing
    # else then needs sudo, and the servers stay processes that the test can signal.
    through_sudo = (
        "sudo", "--non-interactive", "setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}",
        "--clear-groups", "--inh-caps=+sys_admin", "--ambient-caps=+sys_admin", *_NEW_USER,
    )
    refusals = []
    for way in [("unshare", "--net")] if os.geteuid() == 0 else [_NEW_USER, through_sudo]:
        try:
            return Namespace(way)
        except (NoNamespaces, FileNotFoundError) as refusal:
            refusals.append(str(refusal))
    raise NoNamespaces("; ".join(refusals))


def _tool(name):
    """Debian leaves the folders of these off an ordinary user's PATH."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    assert path, f"{name} is not installed; scripts/test installs it"
    return path


def _set_of(hosts):
    return "{ " + ", ".join(host.ip for host in hosts) + " }"
