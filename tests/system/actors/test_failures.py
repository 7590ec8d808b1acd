"""Messages that fail, and workers that die."""

import json

from harness import eventually, fields


def deposit(number, cents=1):
    return json.dumps({"Deposit": {"from": "bank", "number": number, "cents": cents}})


def look(node, key):
    _, status, reply = node.call("ASK", "wallets", key, '{"Look":{}}')
    assert status == b"succeeded", reply
    return int(reply)


def test_a_poison_message_ends_dead_and_the_mailbox_goes_on(server, new_worker):
    new_worker(server)
    server.call("TELL", "wallets", "ada", deposit(1, 5))
    poison = server.spawn("actor", "ask", "wallets", "ada", '{"Poison":{}}')
    assert poison.wait() == 1 and "poisoned" in poison.stderr
    assert look(server, "ada") == 5


def test_a_message_that_kills_its_worker_takes_no_other_with_it(server, new_worker):
    client = server.client()
    client.pipeline(("TELL", "wallets", f"w{n}", deposit(1)) for n in range(20))
    client.pipeline(("TELL", "wallets", "ada", deposit(n)) for n in range(1, 11))
    crash = client.call("TELL", "wallets", "ada", '{"Crash":{}}', "ATTEMPTS", 3)
    client.pipeline(("TELL", "wallets", "ada", deposit(n)) for n in range(11, 21))
    workers = []

    def all_ended():
        if not workers or not workers[-1].running:
            workers.append(new_worker(server))
        counts = fields(client.call("QSTAT", "wallets"))
        return counts["succeeded"] + counts["dead"] == 41 and counts

    assert eventually(all_ended)["dead"] == 1
    assert fields(client.call("SHOW", crash))["status"] == b"dead"
    assert look(server, "ada") == 20


def test_the_actors_of_a_worker_that_has_died_go_on_with_another(server, new_worker):
    doomed, _ = new_worker(server), new_worker(server)
    keys = [f"w{n}" for n in range(40)]

    def hosts():
        assert [look(server, key) for key in keys] == [7] * len(keys)
        return {fields(server.call("ASHOW", "wallets", key))["worker"] for key in keys}

    server.client().pipeline(("TELL", "wallets", key, deposit(1, 7)) for key in keys)
    eventually(lambda: len(hosts()) == 2, "both workers to have actors")
    doomed.kill()
    assert len(hosts()) == 1
