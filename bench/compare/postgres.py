"""A PostgreSQL of its own on loopback, with the default settings, which sync each commit."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from .deployment import Command, Launch, Setup, Site

PROGRAMS = Path("/usr/lib/postgresql/15/bin")

# Root must run it as another user, who may be unable to enter the folders above the data. So the
# shell opens the data's folder first, and PostgreSQL reaches it through that descriptor.
OPEN_DATA = 'exec 3<"$0" && cd / && exec "$@"'
SERVE = """
"$0/initdb" --no-sync --auth=trust --username=bench --locale=C --encoding=UTF8 &&
exec "$0/postgres" -h 127.0.0.1 -p "$1" --unix_socket_directories=
"""


def set_up(site: Site) -> Setup:
    [port], data = site.ports, site.folder / "data"
    data.mkdir(mode=0o700)
    as_user: Command = []
    if os.geteuid() == 0:
        shutil.chown(data, "nobody")
        as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    launch = Launch(
        ["sh", "-c", OPEN_DATA, data, *as_user, "sh", "-c", SERVE, PROGRAMS, port],
        {"PGDATA": "/dev/fd/3"},
        kill_signal=signal.SIGQUIT,  # SIGKILL would leave its shared memory behind.
    )
    is_ready = [str(PROGRAMS / "pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
    return Setup([launch], lambda: subprocess.run(is_ready).returncode == 0)
