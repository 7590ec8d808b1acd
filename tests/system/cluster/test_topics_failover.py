"""A topic with producers, a consumer group and subscriptions, through kills of all of them."""

import itertools
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

from harness import ReplyError, eventually, fields

PARTITIONS = 6
CONSUMER = Path(__file__).with_name("topic_consumer.py")


class Producer(threading.Thread):
    """Appends one record at a time, and repeats it under its DEDUP name until it is answered."""

    def __init__(self, number, nodes):
        super().__init__(daemon=True)
        self.number, self.nodes = number, itertools.cycle(nodes[number:] + nodes[:number])
        self.answered = {}
        self.stopping = False

    def run(self):
        while not self.stopping:
            try:
                with next(self.nodes).connect() as client:
                    while not self.stopping:
                        self.append(client, len(self.answered))
            except (OSError, ReplyError):
                time.sleep(0.05)

    def append(self, client, n):
        key, body = f"{self.number}-{n % 7}", f"{self.number}/{n}"
        place = client.call("TADD", "orders", body, "KEY", key, "DEDUP", body)
        self.answered[tuple(place)] = (key, body)
        time.sleep(0.002)  # Not a wait: it keeps the audit short on a fast machine.


def read_topic(node):
    """Every record by its place, having checked that the offsets have no gaps."""
    log = {}
    for partition in range(PARTITIONS):
        records = []
        while page := node.call("TREAD", "orders", partition, len(records), "COUNT", 1000):
            records += page
        assert [record[1] for record in records] == list(range(len(records)))
        log |= {(partition, r[1]): (r[2].decode(), r[3].decode()) for r in records}
    return log


def by_key(records):
    lines = defaultdict(list)
    for key, body in records:
        lines[key].append(body)
    return lines


def jobs_in_order(node, queue):
    _, jobs = node.call("JSCAN", "BUSYLOOP", "QUEUE", queue, "REPLY", "all")
    return [(job["key"].decode(), job["body"].decode()) for job in map(fields, jobs)]


def test_no_record_is_lost_repeated_or_reordered(cluster, processes):
    nodes = list(cluster)
    queues = [cluster.queue_on(shard) for shard in (0, 1, 2)]
    nodes[0].call("TCONFIG", "orders", "partitions", PARTITIONS)
    for queue in queues[:2]:
        nodes[0].call("TSUBSCRIBE", "orders", queue)

    def start_consumer(name, first):
        ports = [node.port for node in nodes[first:] + nodes[:first]]
        return processes.spawn(sys.executable, CONSUMER, name, *ports,
                               env={"PYTHONPATH": str(CONSUMER.parents[1])})

    def wait_for_progress():
        wanted = [len(producer.answered) + 40 for producer in producers]
        eventually(lambda: all(len(producer.answered) >= count
                               for producer, count in zip(producers, wanted)), "more records")

    producers = [Producer(number, nodes) for number in range(3)]
    consumers = [start_consumer(f"m{n}", n) for n in range(3)]
    for producer in producers:
        producer.start()
    try:
        # One comes back under its name, and the other's lease has to lapse.
        for n, successor in enumerate(["m0", "new"]):
            eventually(lambda: consumers[n].stdout, "a consumer to be at work")
            wait_for_progress()
            consumers[n].kill()
            consumers.append(start_consumer(successor, n))
            # A topic's home is that of a queue of its name.
            with cluster.down(cluster.leader(["orders", queues[1]][n])):
                wait_for_progress()
            cluster.settle()
            nodes[n].call("TSUBSCRIBE", "orders", queues[2], "FROM", "EARLIEST")
        wait_for_progress()
    finally:
        for producer in producers:
            producer.stopping = True
            producer.join()

    log = read_topic(nodes[0])
    assert [read_topic(node) for node in nodes[1:]] == [log, log]
    for producer in producers:
        assert producer.answered.items() <= log.items()
    assert len(set(log.values())) == len(log)
    lines = by_key(log.values())
    for line in lines.values():
        numbers = [int(body.split("/")[1]) for body in line]
        assert numbers == list(range(numbers[0], numbers[-1] + 1, 7)) and numbers[0] < 7

    eventually(lambda: fields(fields(nodes[0].call("TSTAT", "orders"))["groups"][0])["lag"] == 0,
               "the group to catch up")
    seen = {}
    for consumer in consumers:
        consumer.kill()
        for partition, offset, key, body in map(str.split, consumer.stdout.splitlines()):
            place = int(partition), int(offset)
            assert seen.setdefault(place, (key, body)) == (key, body)
    assert seen == log

    for queue in queues:
        eventually(lambda: nodes[0].call("QLEN", queue) >= len(log), "a job for each record")
        assert by_key(jobs_in_order(nodes[0], queue)) == lines
