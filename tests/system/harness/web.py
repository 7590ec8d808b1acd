"""An HTTP client for one node."""

import http.client
import json
import urllib.parse

from .waiting import PATIENCE


def quoted(name):
    """A name as one part of a path."""
    return urllib.parse.quote(name, safe="")


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.raw = response.status, response.headers, response.read()

    def __repr__(self):
        return f"<{self.status} {self.raw[:300]!r}>"

    @property
    def json(self):
        return json.loads(self.raw)


class Web:
    """One connection, which is opened again whenever the node has closed it."""

    def __init__(self, server, token=None, tls=None):
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        address = {"host": "127.0.0.1", "port": server.http_port, "timeout": PATIENCE}
        self.connection = (http.client.HTTPSConnection(**address, context=tls) if tls
                           else http.client.HTTPConnection(**address))

    def send(self, request, body=None, headers=None):
        """`request` is such as "GET /v1/queues". A `body` that is not bytes goes as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.connection.request(*request.split(" "), body, self.headers | (headers or {}))

    def read(self):
        return Reply(self.connection.getresponse())

    def ask(self, request, body=None, headers=None):
        self.send(request, body, headers)
        return self.read()

    def __call__(self, request, body=None, headers=None):
        """The JSON of a request that must succeed."""
        __tracebackhide__ = True
        reply = self.ask(request, body, headers)
        assert reply.status in (200, 201), f"{request}: {reply}"
        return reply.json

    def refused(self, request, body=None, headers=None):
        """The status, code and detail of a request that must fail."""
        reply = self.ask(request, body, headers)
        assert reply.headers["Content-Type"] == "application/problem+json", f"{request}: {reply}"
        assert reply.json["status"] == reply.status
        return reply.status, reply.json["code"], reply.json["detail"]

    def routes(self):
        """Each route's "METHOD /path", and its operation in the OpenAPI document."""
        paths = self("GET /v1/openapi.json")["paths"]
        return {f"{method.upper()} {path}": operation
                for path in paths for method, operation in paths[path].items()}
