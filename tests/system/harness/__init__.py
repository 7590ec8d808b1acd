"""What tests with real processes are written on. The fixtures are in conftest.py."""

from .cluster import Cluster
from .paths import BUILD, ROOT, SANITIZED, THREAD_SANITIZED, program
from .processes import Process, Processes, is_running
from .resp import Client, ProtocolError, ReplyError, Status, encode, fields, lease
from .server import Server, tree_entries
from .waiting import PATIENCE, eventually

__all__ = [
    "BUILD", "PATIENCE", "ROOT", "SANITIZED", "THREAD_SANITIZED", "Client", "Cluster", "Process",
    "Processes", "ProtocolError", "ReplyError", "Server", "Status", "encode", "eventually",
    "fields", "is_running", "lease", "program", "tree_entries",
]
