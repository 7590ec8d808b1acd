"""What a keeper is told when it starts. It comes by the pipe, since it has the token."""

import ssl
from dataclasses import dataclass, field

from ..nodes import Cluster
from ..values import Word


@dataclass
class Trust:
    """An `SSLContext` cannot be sent, so this is what it accepts."""

    certificates: list[bytes]
    checks_name: bool
    verify_mode: int
    verify_flags: int
    minimum_version: int

    @staticmethod
    def of(tls: ssl.SSLContext) -> "Trust":
        return Trust(tls.get_ca_certs(binary_form=True), tls.check_hostname, tls.verify_mode,
                     tls.verify_flags, tls.minimum_version)

    def context(self) -> ssl.SSLContext:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = self.checks_name, ssl.VerifyMode(self.verify_mode)
        tls.minimum_version = ssl.TLSVersion(self.minimum_version)
        # So that a node's own certificate is enough, if the worker has vouched for it.
        tls.verify_flags = ssl.VerifyFlags(self.verify_flags) | ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.certificates:
            tls.load_verify_locations(cadata=b"".join(self.certificates))
        return tls


@dataclass
class Orders:
    #: Without its TLS context.
    cluster: Cluster
    trust: Trust | None
    lease: float
    #: The words of CHECKIN that never change.
    check_in: list[Word]
    #: The words of GETJOB that never change.
    fetch: list[bytes] = field(default_factory=list)
    queues: list[bytes] = field(default_factory=list)
    free_slots: int = 0
    offers: dict[str, int] = field(default_factory=dict)
    #: The leases that an earlier keeper held, with what their jobs need.
    held: dict[bytes, dict[str, int]] = field(default_factory=dict)
    #: For a consumer: the command that renews its membership.
    membership: bytes = b""
