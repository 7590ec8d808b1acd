r"""A transcript is a list of requests, each followed by its reply. Write the requests, and record.

    > ADDJOB mail 'a\x00b' 0 => a           A RESP command. `=>` names the new job ids in its reply.
    > POST /v1/leases [Name: value] {...}   An HTTP request, with any headers and its body.
    $ muster show <a> --json                A line of bash, in an empty folder.
    | ...                                   A line of the reply, or of standard output.
    ! ...                                   A line of standard error.
      ...                                   More of the line above, which was long.

    token NAME ROLE [GLOB...]   The node has this token. The first is used until `as` names another.
                                ROLE may be a list, with commands that it is allowed: worker,CRON.
    as NAME...                  Connects anew, with this token or as `nobody`. With several, each
                                request is made with each, and only refusals are shown in full.
    until REGEX > REQUEST       Repeats the request until its reply matches.
    varies REGEX                In the next reply, what the groups match is shown as "…".
    events N                    Reads so many events of the last stream that was opened.

wire.py has the notation of replies, and placeholders.py that of ids and times.
"""

import os
import re

from harness import eventually
from harness.web import Web

from . import wire
from .placeholders import Placeholders

WIDTH = 100
REPLY_MARKS = ("|", "!", "  ", "exit ")


def secret(name):
    return f"{name}-0123456789abcdef"


def token_of(name, rights, *globs):
    lists = {"role": [word for word in rights.split(",") if word.islower()],
             "allow": [word for word in rights.split(",") if word.isupper()], "queues": globs}
    return {"token": secret(name), **{key: words for key, words in lists.items() if words}}


def tokens_of(lines):
    return [token_of(*line.split()[1:]) for line in lines if line.startswith("token ")]


def marked(mark, text):
    """The lines of `text` behind `mark`. Long lists and objects are folded between two items."""
    for line in text.removesuffix("\n").split("\n") if text else []:
        folds = line.startswith(("[", "{", "%", "'[", "'{", "data: "))
        first, *pieces = re.split(r"(?<=,)(?=[\"{])|(?= ['\[%])", line) if folds else [line]
        row = f"{mark} {first}" if first else mark
        for piece in pieces:
            next_record = row.endswith(("]", "},")) and piece.startswith((" ['", '{"'))
            if len(row + piece) > WIDTH or (next_record and len(line) > WIDTH):
                yield row
                row = "  "
            row += piece
        yield row


def mask(pattern, text):
    def hide_groups(match):
        hidden = match[0]
        for group in range(len(match.groups()), 0, -1):
            start, end = (place - match.start() for place in match.span(group))
            hidden = hidden[:start] + "…" + hidden[end:]
        return hidden

    return re.sub(pattern, hide_groups, text, flags=re.MULTILINE)


class User:
    """One token's connections."""

    def __init__(self, server, token):
        self.token = token
        self.resp = wire.Resp(server.port)
        self.web = Web(server, token)
        if token:
            assert self.resp.ask(f"AUTH {token}") == "+OK\n"

    def close(self):
        self.resp.close()
        self.web.connection.close()


class Session:
    def __init__(self, server, processes, folder, tokens):
        self.server, self.processes, self.folder = server, processes, folder
        self.users = {"": User(server, tokens[0]["token"] if tokens else None)}
        self.varying = []
        self.stream = None
        web = self.user.web
        eventually(lambda: self._has_settled(web("GET /v1/cluster")), "the node to settle")
        self.placeholders = Placeholders(server, web("GET /v1/info"))

    @staticmethod
    def _has_settled(cluster):
        return ([cluster["level"]] == [node["level"] for node in cluster["nodes"]]
                and all(shard["leader"] for shard in cluster["shards"]))

    @property
    def user(self):
        return next(iter(self.users.values()))

    def play(self, lines):
        """The transcript with the replies that it gets now, and whether it got to its end."""
        seen = []
        for number, line in enumerate(lines):
            try:
                if not line.startswith(REPLY_MARKS):
                    seen += [line, *self._obey(line)]
            except (KeyError, OSError) as error:  # The cause is often a reply further up.
                seen += [line, f"! the test stopped here: {error!r}", *lines[number + 1:]]
                return "\n".join(seen) + "\n", False
        self._become([])
        return "\n".join(seen) + "\n", True

    def _obey(self, line):
        verb, _, rest = line.partition(" ")
        rest, _, names = rest.partition(" => ")
        if verb in (">", "$", "events"):
            self.placeholders.new_names = names.split()
            act = {">": self._request, "$": self._shell, "events": self._events}[verb]
            reply = act(self.placeholders.fill(rest))
            self.varying = []
            return reply
        if verb == "as":
            self._become(rest.split())
        elif verb == "until":
            pattern, _, request = rest.partition(" > ")
            request = self.placeholders.fill(request)
            eventually(lambda: re.search(pattern, self._ask(self.user, request)), line)
        elif verb == "varies":
            self.varying.append(rest)
        else:
            assert verb in ("", "#", "token"), f"not a line of a transcript: {line}"
        return []

    def _become(self, names):
        for user in self.users.values():
            user.close()
        self.users = {name: User(self.server, None if name == "nobody" else secret(name))
                      for name in names}

    def _shown(self, mark, text):
        if text and not text.endswith("\n"):
            text += "<no newline>"
        text = self.placeholders.hide(text)
        for pattern in self.varying:
            text = mask(pattern, text)
        return list(marked(mark, text))

    def _ask(self, user, request):
        if not re.match(r"[A-Z]+ /", request):
            return user.resp.ask(request)
        text, stream = wire.ask_http(user.web, request)
        self.stream = stream or self.stream
        return text

    def _request(self, request):
        if len(self.users) == 1:
            return self._shown("|", self._ask(self.user, request))
        outcomes = {}
        for name, user in self.users.items():
            reply = self._ask(user, request)
            outcomes.setdefault(reply if reply[0] in "-45" else "allowed\n", []).append(name)
        return self._shown("|", "".join(f"{', '.join(names)}: {outcome}"
                                        for outcome, names in outcomes.items()))

    def _events(self, count):
        return self._shown("|", wire.read_events(self.stream, int(count)))

    def _shell(self, line):
        env = {"PATH": f"{self.server.program.parent}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8",
               "MUSTER_SERVER": self.server.address}
        if self.user.token:
            env["MUSTER_TOKEN"] = self.user.token
        ran = self.processes.run("bash", "-c", line, env=env, cwd=self.folder, expect=None)
        return [*self._shown("|", wire.as_text(ran.stdout_bytes)), *self._shown("!", ran.stderr),
                *([f"exit {ran.returncode}"] if ran.returncode else [])]
