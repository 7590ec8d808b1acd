"""A real PostgreSQL of the test's own, on a loopback port."""

import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import psycopg2

from .waiting import eventually

SETTINGS = {
    "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "shared_buffers": "16MB",
    "dynamic_shared_memory_type": "mmap",
    "max_prepared_transactions": 2,
    "fsync": "off",  # Its processes are killed, and not its machine.
}


def tool(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else name


class Postgres:
    """Its superuser is `boss`, and every password is accepted."""

    def __init__(self, processes, port):
        self.port = port
        self._processes = processes
        self._process = None
        # It refuses to run as root, and nobody else may enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="muster-postgres-"))
        self._as_user = {"cwd": self._folder}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self._folder, user.pw_uid, user.pw_gid)
            self._as_user |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        processes.run(tool("initdb"), "--no-sync", "--auth=trust", "--username=boss", "--locale=C",
                      "--encoding=UTF8", "data", timeout=300, **self._as_user)

    def url(self, database="postgres", user="boss"):
        return f"postgres://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres"):
        return psycopg2.connect(self.url(database))

    def start(self):
        def answers():
            # After a kill it does not start until its old children have noticed.
            if self._process is None or not self._process.running:
                self._reap()
                flags = [f"--{name}={value}" for name, value in SETTINGS.items()]
                self._process = self._processes.spawn(
                    tool("postgres"), "-D", "data", "-p", self.port, *flags, **self._as_user)
            try:
                self.connect().close()
            except psycopg2.OperationalError:
                return False
            return True

        eventually(answers, "PostgreSQL to answer")
        return self

    def start_pooler(self, processes, port):
        """A PgBouncer in transaction mode, whose clients of one database all share one session."""
        settings = self._folder / f"pgbouncer-{port}.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=boss\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n")
        settings.chmod(0o644)
        pooler = processes.spawn("/usr/sbin/pgbouncer", settings, **self._as_user)
        eventually(lambda: "process up" in pooler.stderr, "PgBouncer to listen")

    def kill(self):
        """kill -9. The next start recovers from its log."""
        self._process.kill()
        self._reap()

    def close(self):
        if self._process is not None:
            self._process.signal(signal.SIGQUIT)
            self._process.wait()
        shutil.rmtree(self._folder)

    def _reap(self):
        """Its lock file counts for as long as there is a zombie of that id."""
        if self._process is not None:
            self._process.close()
        self._process = None
