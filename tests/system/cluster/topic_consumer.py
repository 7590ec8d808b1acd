"""A member of a consumer group, to be killed: `topic_consumer.py NAME PORT...`.

It prints each record before it commits it, as "partition offset key body".
"""

import itertools
import os
import sys
import time

from harness import Client, ReplyError


def consume(client, member):
    while True:
        generation, records = client.call(
            "TPOLL", "orders", "g", member, "COUNT", 20, "TIMEOUT", 500, "LEASE", "1s")
        for partition, offset, key, body, _ in records:
            os.write(1, b"%d %d %b %b\n" % (partition, offset, key, body))
        reached = {record[0]: record[1] + 1 for record in records}
        client.pipeline(("TCOMMIT", "orders", "g", member, generation, partition, offset)
                        for partition, offset in reached.items())


if __name__ == "__main__":
    for port in itertools.cycle(sys.argv[2:]):
        try:
            with Client(int(port)) as connection:
                consume(connection, sys.argv[1])
        except (OSError, ReplyError):
            time.sleep(0.05)
