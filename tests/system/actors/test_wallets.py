"""Transfers among wallets, each applied once whatever dies."""

import contextlib
import json
import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import PATIENCE, SANITIZED, ReplyError, eventually, fields

WALLETS = 1000
TRANSFERS = 8_000 if SANITIZED else 100_000
BATCH = 250


def draw_transfers():
    """Each wallet pays a few others, so that there are many messages to keep in order."""
    draw = random.Random(1)
    for _ in range(TRANSFERS):
        payer = draw.randrange(WALLETS)
        payee = (payer + draw.randrange(1, 5) * 37) % WALLETS
        yield f"w{payer}", {"to": f"w{payee}", "cents": draw.randrange(1, 10**9),
                            "audited": draw.random() < 0.02}


def send(cluster, numbered_transfers):
    """Through one node after another, until each is stored."""
    unsent = [("TELL", "wallets", payer, json.dumps({"Transfer": transfer}), "DEDUP", number)
              for number, (payer, transfer) in numbered_transfers]

    def stored():
        node = random.choice(cluster.nodes)
        with contextlib.suppress(OSError), node.connect(timeout=10) as client:
            while unsent:
                batch = unsent[:BATCH]
                refused = [(tell, reply) for tell, reply in zip(batch, client.pipeline(batch))
                           if isinstance(reply, ReplyError)]
                if strange := {reply.code for _, reply in refused} - {"UNAVAILABLE", "UNKNOWN"}:
                    raise RuntimeError(f"a transfer was refused with {strange}")
                unsent[:BATCH] = [tell for tell, _ in refused]
                if refused:
                    break
        return not unsent

    eventually(stored, "the transfers to be stored", 3 * PATIENCE)


def counts(node):
    return fields(node.insist("QSTAT", "wallets"))


def states(node, queue):
    cursor, actors = node.insist("ASCAN", queue, "COUNT", 10 * WALLETS, "WITHSTATE")
    assert not cursor
    return {actor["key"].decode(): json.loads(actor["state"]) for actor in map(fields, actors)}


def test_the_total_is_exact_whatever_dies(network, spread_cluster, new_worker):
    cluster = spread_cluster
    places = [network.add_host() for _ in range(2)]
    workers = [new_worker(*cluster, host=place) for place in places]

    def await_lapse():
        """Until no lease of before is left."""
        def running():
            scan = ("JSCAN", 0, "BUSYLOOP", "QUEUE", "wallets", "STATUS", "running")
            return set(cluster[0].insist(*scan)[1])

        held = running()
        eventually(lambda: not held & running(), "the leases to end")

    def kill_worker():
        workers[0].kill()
        workers[0] = new_worker(*cluster, host=places[0])

    def kill_leader():
        with cluster.down(cluster.leader("wallets")):
            cluster.leader("wallets")

    def kill_everything():
        for process in [*workers, *(node.process for node in cluster)]:
            process.signal(signal.SIGSTOP)
        with cluster.down(*cluster):
            for worker in workers:
                worker.kill()
        workers[:] = [new_worker(*cluster, host=place) for place in places]

    def freeze_worker():
        workers[1].signal(signal.SIGSTOP)
        await_lapse()
        workers[1].signal(signal.SIGCONT)

    def partition():
        leader = cluster.leader("wallets")
        majority = cluster.others(leader)
        with network.cut([leader.host, places[0]], [places[1], *(node.host for node in majority)]):
            eventually(lambda: cluster.leader("wallets", majority[0]) is not leader)
            counts(majority[0])

    def drain_worker():
        assert workers[1].stop() == 0
        workers[1] = new_worker(*cluster, host=places[1])

    faults = [kill_worker, kill_leader, freeze_worker, kill_everything, partition, drain_worker,
              kill_leader, kill_worker]
    transfers = list(draw_transfers())
    share = TRANSFERS // len(faults)
    with ThreadPoolExecutor() as pool:
        for turn, fault in enumerate(faults):
            part = enumerate(transfers[turn * share:][:share], turn * share)
            before = counts(cluster[0])["succeeded"]
            sending = pool.submit(send, cluster, part)
            eventually(lambda: counts(cluster[0])["succeeded"] > before + share // 10)
            fault()
            sending.result()

    def all_handled():
        handled = counts(cluster[0])
        assert handled["dead"] == 0
        return handled["succeeded"] >= 2 * TRANSFERS and handled

    handled = eventually(all_handled, timeout=3 * PATIENCE)
    assert handled["succeeded"] == 2 * TRANSFERS
    cents, audited, pairs = Counter(), Counter(), Counter()
    for payer, transfer in transfers:
        cents[payer] -= transfer["cents"]
        cents[transfer["to"]] += transfer["cents"]
        pairs[payer, transfer["to"]] += 1
        if transfer["audited"]:
            audited[transfer["to"]] += transfer["cents"]
    wallets = states(cluster[0], "wallets")
    assert {key: wallet["cents"] for key, wallet in wallets.items()} == dict(cents)
    assert {(payer, key): count for key, wallet in wallets.items()
            for payer, count in wallet["received"].items()} == dict(pairs)
    assert [key for key, wallet in wallets.items() if wallet["out_of_order"]] == []
    assert states(cluster[0], "auditors") == dict(audited)
