"""Requests as a transcript spells them, and replies as text that keeps every distinction."""

import json
import re

from harness import Client

# A response's headers are shown only where they differ from these.
USUAL_HEADERS = {
    "Content-Type": "application/json",
    "Connection": "keep-alive",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def as_bytes(text):
    r"""With each \xNN as that byte."""
    return re.sub(rb"\\x(..)", lambda match: bytes.fromhex(match[1].decode()), text.encode())


def as_text(data):
    r"""With \xNN for each control character but the newline and tab, and for what is not UTF-8."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", lambda match: rf"\x{ord(match[0]):02x}",
                  data.decode(errors="backslashreplace"))


class Resp(Client):
    """Shows 'a bulk string', [an array] and %[a map]. All else is as on the wire: +OK, :1, $-1."""

    def ask(self, request):
        words = re.findall(r"'([^']*)'|(\S+)", request)
        self.send(*(as_bytes(quoted or bare) for quoted, bare in words))
        return self.read() + "\n"

    def read(self):
        line = as_text(self._line())
        if not re.fullmatch(r"[$*%](0|[1-9][0-9]*)", line):
            return line
        kind, size = line[0], int(line[1:])
        if kind == "$":
            return "'" + as_text(self._bulk(size)).replace("\\x0d\n", "\\r\n") + "'"
        items = " ".join(self.read() for _ in range(2 * size if kind == "%" else size))
        return f"%[{items}]" if kind == "%" else f"[{items}]"


def _problem(response, body):
    """A problem in one line, if its body is the usual one to the byte."""
    if response.headers["Content-Type"] != "application/problem+json" or not body:
        return None
    code, detail = (json.loads(body).get(name) for name in ("code", "detail"))
    usual = {"title": response.reason, "status": response.status, "code": code, "detail": detail}
    exact = json.dumps(usual, separators=(",", ":"), ensure_ascii=False) + "\n"
    return f", {code}: {detail}" if body == exact.encode() else None


def ask_http(web, request):
    """The response as text, and its stream if it has no end."""
    line, headers, body = re.match(r"(\S+ \S+)((?: \[[\w-]+: [^]]*\])*) ?(.*)", request).groups()
    web.send(line, as_bytes(body) or None, dict(re.findall(r"\[([\w-]+): ([^]]*)\]", headers)))
    response = web.connection.getresponse()
    endless = response.headers["Content-Type"] == "text/event-stream"
    body = b"" if endless else response.read()
    problem = _problem(response, body)
    usual = USUAL_HEADERS | {"Content-Length": str(len(body))}
    if problem:
        usual["Content-Type"], body = "application/problem+json", b""
    given = dict.fromkeys(usual, "<none>") | dict(response.headers)
    unusual = "".join(f"{name}: {value}\n" for name, value in sorted(given.items())
                      if value != usual.get(name))
    text = f"{response.status} {response.reason}{problem or ''}\n{unusual}{as_text(body)}"
    return text, response if endless else None


def read_events(stream, count):
    data = b""
    while data.count(b"\n\n") < count and (line := stream.readline()):
        data += line
    return as_text(data)
