"""Records the fixtures of docs/upgrades.md: two nodes that use every feature, and are killed.

Each has one shard to itself, so that a letter for the other's stays in the outbox. They live on a
host of their own, where the ports in their roster lead to no other test's node.
"""

import json
import tarfile

from .cluster import Cluster
from .proxy import Proxy
from .resp import fields
from .waiting import eventually

EVER = "30000d"  # The fixtures are opened years later.
PORTS = {"founder": 7001, "joiner": 7002}
# Bodies in a page, beside one, and large enough for two of them to fill a segment of the log.
BODIES = [b"page" * 80, b"apart" * 600, b"large" * 900_000]
TAPS = {"founder": 7101, "joiner": 7102}


def make_node(new_server, host, name, data=None, *flags):
    node = new_server("--voters", 1, *flags, host=host, start=False)
    node.cluster_port = PORTS[name]
    node.cluster_address = f"127.0.0.1:{TAPS[name]}"
    node.data = data or node.data
    return node


def record(new_server, host, folder):
    names = iter(PORTS)
    cluster = Cluster(lambda *flags, start: make_node(new_server, host, next(names), None, *flags)
                      .start(), shards=2, voters=1)
    taps = {name: Proxy(PORTS[name], host=host, listen_on=TAPS[name]) for name in PORTS}
    with taps["founder"], taps["joiner"]:
        founder = cluster.add()
        for shard in range(2):  # The joiner is sent one of these.
            founder.call("ADDJOB", cluster.queue_on(shard, "early"), "before the join", 0)
        joiner = cluster.add()
        cluster.grow(2)
        known = _fill(cluster, founder, joiner)

    folder.mkdir(parents=True)
    (folder / "names.json").write_text(json.dumps(known, indent=2) + "\n")
    for callee, caller in (("founder", "joiner"), ("joiner", "founder")):
        for number, (called, answered) in enumerate(taps[callee].connections):
            if called and answered:
                (folder / f"{caller}-calls-{number}.peer").write_bytes(called)
                (folder / f"{callee}-answers-{number}.peer").write_bytes(answered)
    with tarfile.open(folder / "folders.tar.xz", "w:xz") as archive:
        for name, node in zip(PORTS, cluster):
            archive.add(node.data, name, filter=_without_traces)


def _without_traces(entry):
    """RocksDB's own log is not data, and tells of the machine."""
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if entry.name.rpartition("/")[2].startswith("LOG") else entry


def _fill(cluster, founder, joiner):
    """Returns the names and ids that the test needs."""
    def add(name, queue, *options):
        known[name] = call("ADDJOB", queue, f"{name} body", 0, "MAXRUN", EVER, *options)

    def lease(queue):
        job = call("GETJOB", "WITHLEASE", "LEASE", EVER, "FROM", queue)[0]
        return fields(job[3:])["lease"].decode()

    call = founder.call
    own = [shard.leader for shard in cluster.shards()].index(founder)
    here, there = cluster.queue_on(own, "here"), cluster.queue_on(1 - own, "there")
    sized = cluster.queue_on(own, "sized")
    known = {"here": here, "there": there, "sized": sized}
    for queue in (here, there, "tasks", "children", "journals"):
        call("QCONFIG", queue, "retention", EVER, "attempts", 7)

    add("succeeded", here, "DEDUP", "d", "DEDUPFOR", EVER)
    call("FINISH", lease(here), "RESULT", "its result")
    add("dead", there)
    call("FAIL", lease(there), "ERROR", "its error", "FATAL")
    add("running", there)
    known["lease"] = lease(there)
    add("scheduled", here, "DELAY", EVER, "UNIQUE", "u")
    add("cancelled", here)
    call("CANCEL", known["cancelled"])
    add("expired", here, "TTL", "1ms")
    eventually(lambda: fields(call("SHOW", known["expired"]))["status"] == b"expired")
    add("ready", "lanes", "PRIORITY", 5, "KEY", "k", "TENANT", "t", "NEEDS", "gpu=1", "ONCE", "o")

    add("waiting", "tasks")
    task = lease("tasks")
    call("STEPSET", task, "step", "its value")
    call("UNDO", task, "undo", "undos", "undo body")
    known["child"] = call("SPAWN", task, "child", "children", "child body")
    call("FINISH", lease("children"), "RESULT", "child result")
    assert founder.client().refused("AWAIT", task, "go").code == "SUSPENDED"

    add("journal", "journals", "NAME", "its name")
    task = lease("journals")
    call("STEPS", task, 1, "SET", "step", "its value", "WRITE", "log", "line", "AFTER", 0, 0,
         "FAILED", "flaky", 1, "ERROR", "its failure")
    call("MAP", task, "map", "items", "PARALLEL", 1, "UNDOABLE", "ITEM", "first", "ITEM", "second")
    item = lease("items")
    call("UNDO", item, "undo", "item undos", "item undo body")
    call("FINISH", item, "RESULT", "first result")
    call("SIGNAL", known["journal"], "early", "payload", "DEDUP", "its key")
    assert call("STEPS", task, 2, "SUSPEND", "KEEPER", 7, "WAIT", "nap", "sleep", "WITHIN", EVER,
                "WAIT", "gate", "first", "SIGNAL", "go", "WAIT", "map", "join")[0] == 1

    call("TELL", "wallets", "ada", "first")
    known["message"] = call("TELL", "wallets", "ada", "second", "DEDUP", "d", "DEDUPFOR", EVER)
    call("HOST", "wallets", 7, "WORKER", "its host")
    call("FINISH", lease("wallets"), "STATE", BODIES[1], "TIMER", "its timer", EVER, "timer body")

    call("CRON", "SET", "yearly", "0 3 1 1 *", "cron", "cron body", "TZ", "Europe/Berlin")
    call("TCONFIG", "log", "retention", EVER)
    call("TSUBSCRIBE", "log", "fed", "FROM", "EARLIEST")
    for body in ("first", "second"):
        call("TADD", "log", body, "KEY", "k")
    call("TCOMMIT", "log", "group", "m", call("TPOLL", "log", "group", "m")[0], 0, 1)
    call("TLEAVE", "log", "group", "m")

    call("QLIMIT", "lanes", "limited", "CONCURRENCY", 3, "RATE", "4/1h")
    call("CRON", "PAUSE", "yearly")
    call("CHECKIN", "its worker", "INSTANCE", 7, "QUEUE", "lanes")
    call("QCONFIG", "deleted", "shards", 2)
    call("TCONFIG", "reborn", "partitions", 2)
    call("TADD", "reborn", "old")
    assert (call("QDELETE", "deleted"), call("TDELETE", "reborn")) == (1, 1)
    call("TCONFIG", "reborn", "retention", EVER)
    call("TADD", "reborn", "new")
    call("TSUBSCRIBE", "reborn", "filtered", "FILTER", "body like 'wanted*'")

    for body in BODIES:
        call("ADDJOB", sized, body, 0)

    # A stop writes the state out. What follows is only in the logs.
    for node in cluster:
        node.restart()
    cluster.settle()
    for body in BODIES:
        call("ADDJOB", sized, body, 0)
    add("logged", there)
    add("sender", here)
    sender = lease(here)
    joiner.kill()
    call("FINISH", sender, "THEN", there, "follow-up body")
    founder.kill()
    return known
