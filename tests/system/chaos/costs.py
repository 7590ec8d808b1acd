"""What jobs of every size cost a cluster: in memory, and in bytes on its links."""

import contextlib
import threading

from harness.freight import Freight

MOST_MEMORY = 512_000_000
# To the leader, to two followers and back in a grant; the rest is headers and the small jobs.
MOST_COPIES = 5
SLOW_RATES = (5_000_000, 12_000_000)


class Violation(Exception):
    """A promise was broken that the history cannot show."""


def new_freight(cluster, **options):
    queues = [cluster.queue_on(shard, "freight") for shard in range(cluster.shard_count)]
    for queue in queues:
        cluster[0].call("QCONFIG", queue, "retention", "1s")
    return Freight(cluster, queues, **options)


def require_delivery(freight):
    if faults := freight.audit():
        raise Violation(f"jobs of 0 to 16 MiB: {faults}")


def try_slow_links(site, seed):
    """Before any fault: a job of each size, with no election, error or needless copy."""
    def elections():
        return sum(node.log.count("leads shard") for node in site.cluster)

    freight = new_freight(site.cluster, seed=seed)
    elections_before, sent_before = elections(), site.network.bytes_sent()
    with site.network.slow([node.host for node in site.cluster], max(SLOW_RATES)):
        freight.carry_each(clients=2)
    copies = (site.network.bytes_sent() - sent_before) / freight.added_bytes
    held = elections() - elections_before
    report = (f"over slow links: {copies:.2f} bytes sent for each byte added, {held} elections, "
              f"{len(freight.troubles)} errors")
    if copies > MOST_COPIES or held or freight.troubles:
        raise Violation(report)
    require_delivery(freight)
    return report


@contextlib.contextmanager
def memory_watched(cluster):
    """Raises at its end if any run of any node has taken too much."""
    peaks = dict.fromkeys(cluster, 0)
    ended = threading.Event()

    def watch():
        while not ended.wait(0.2):
            for node in peaks:
                peaks[node] = max(peaks[node], node.peak_memory())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
    report = f"The nodes took at most {[round(peak / 1e6) for peak in peaks.values()]} MB"
    if max(peaks.values()) > MOST_MEMORY:
        raise Violation(report)
    print(report)
