"""What differs from run to run, and the placeholders that stand for it.

    <a>  <a:2>         The id of the job that was named a, and the second of its lease tokens.
    <node> <port> ...  This node's id and ports, and the program's version.
    <now> <now-ms>     A time during this test: as in RFC 3339, or as a count of that unit.
    <within 70m>       What is left of a timer, rounded up to ten minutes.
    <n>                An age, a rate, a percentile, a part of a histogram, or the stored size of
                       records, which includes their times.
    <513 bytes>        So many times x.
"""

import itertools
import math
import re
import time
from datetime import datetime

JOB = r"(D-[0-9a-f]{8}-[0-9a-zA-Z]{24}-[0-9a-f]{4})(?::(\d+))?"
# A well-formed id that no job has.
UNKNOWN_JOB = "D-00000000-000000000000000000000000-0000"
# What stands between a field's name and its number, in RESP and in JSON.
IS = r"(?:' :|\":)"
TIMERS = rf"['\"](ttl|next-requeue-within|next-awake-within){IS}([1-9]\d*)"
SIZES = rf"(['\"]bytes{IS}|muster_topic_bytes{{.*}} )[1-9]\d*"
BEFORE_PORT = r"(127\.0\.0\.1:|port:|port\":|'|  )"
AGES = r"age|idle|silent-ms|(?:later-)?oldest-ready-ms|(?:wait|run)-p\d\d-ms"
AGES_AND_RATES = rf"(['\"](?:{AGES}|(?:in|out)-per-minute){IS})\d+"
# The last bucket and the count do not depend on the machine's speed.
HISTOGRAMS = r"(?m)^(muster_\w+_seconds_(?:sum{.*}|bucket{.*le=\"[\d.]+\"}) ).+"


class Placeholders:
    def __init__(self, server, info):
        self.new_names = []
        self._began = time.time()
        self._numbers = itertools.count(1)
        self._tokens = {}
        self._values = {"unknown": UNKNOWN_JOB, "node": info["node_id"]}
        self._names = {UNKNOWN_JOB: "unknown"}
        self._constants = {
            info["node_id"]: "<node>",
            rf"\b{info['node_id'][:8]}\b": "<short-node>",
            rf"(?<![\d.]){re.escape(info['muster_version'])}(?![\d.])": "<version>",
        }
        ports = {"port": server.port, "http-port": server.http_port,
                 "cluster-port": server.cluster_port}
        self._ports = {rf"{BEFORE_PORT}{port}\b": rf"\1<{name}>" for name, port in ports.items()}
        self._values |= {"short-node": info["node_id"][:8], "data": str(server.data)}

    def fill(self, request):
        request = re.sub(r"<(\d+) bytes>", lambda match: "x" * int(match[1]), request)
        return re.sub(r"<([a-z][\w:-]*)>", lambda match: self._values[match[1]], request)

    def hide(self, reply):
        for pattern, replacement in (
            (JOB, self._job),
            *self._constants.items(),
            (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", self._time),
            (r"\b(\d{13}|\d{19})\b", self._count_since_1970),
            (TIMERS, self._timer),
            (AGES_AND_RATES, r"\1<n>"),
            (HISTOGRAMS, r"\1<n>"),
            (SIZES, r"\1<n>"),
            *self._ports.items(),
            (r"127\.0\.0\.1:\d{5}", "127.0.0.1:<client-port>"),
            (r"x{50,}", lambda match: f"<{len(match[0])} bytes>"),
        ):
            reply = re.sub(pattern, replacement, reply)
        return reply

    def _job(self, match):
        job, fence = match.groups()
        if job not in self._names:
            self._names[job] = (self.new_names.pop(0) if self.new_names
                                else f"job-{next(self._numbers)}")
        name = self._names[job]
        if fence:
            fences = self._tokens.setdefault(job, {})
            name += f":{fences.setdefault(fence, len(fences) + 1)}"
        self._values[name] = match[0]
        self._values[self._names[job]] = job
        return f"<{name}>"

    def _is_now(self, seconds):
        return self._began - 60 <= seconds <= time.time() + 60

    def _time(self, match):
        return "<now>" if self._is_now(datetime.fromisoformat(match[0]).timestamp()) else match[0]

    def _count_since_1970(self, match):
        unit, in_a_second = ("ms", 1e3) if len(match[0]) == 13 else ("ns", 1e9)
        return f"<now-{unit}>" if self._is_now(int(match[0]) / in_a_second) else match[0]

    @staticmethod
    def _timer(match):
        minutes = int(match[2]) / (60 if match[1] == "ttl" else 60_000)
        left = "<years>" if minutes > 1e6 else f"<within {10 * math.ceil(minutes / 10)}m>"
        return match[0].removesuffix(match[2]) + left
