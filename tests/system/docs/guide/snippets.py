"""The Python of docs/tasks.md, with what it needs to run. Usage: snippets.py work|watch"""

import sys
from datetime import timedelta

import muster


def charge(order, key):
    return f"payment for {key}"


def ship(order, payment, key):
    return f"shipped {order} after {payment}"


def pay_by_card(key):
    raise RuntimeError("declined")


def send_invoice(key):
    return "invoiced"


def sign(key):
    return "signed"


def scan(key):
    return "scanned"


def import_page(cursor):
    return {"rows": cursor["rows"] + 10, "more": cursor["rows"] < 20}


def fulfil(job: muster.Job) -> str:
    order = job.body.json()
    refund = muster.Undo("refunds", job.idempotency_key("charge"))
    payment = job.step("charge", lambda key: charge(order, key), attempts=5, undo=refund)
    if job.await_signal("approval", within=timedelta(days=3)) != b"yes":
        raise muster.Fatal("it was not approved")
    return job.step("ship", lambda key: ship(order, payment, key))


def pay(job):
    try:
        return job.step("card", pay_by_card, attempts=3, backoff=(0.1, 60))
    except muster.StepFailed:
        return job.step("invoice", send_invoice)


def release(job):
    signature, report = job.all(lambda: job.step("sign", sign), lambda: job.step("scan", scan))
    return f"{signature} {report}"


def decide(job):
    gate = job.first("gate", signals=["approve", "abort"], within=timedelta(days=3))
    if gate.name != "approve":
        raise muster.Fatal("it was not approved")


def import_rows(job):
    def advance(cursor):
        cursor = import_page(cursor)
        return cursor, cursor["more"]

    end = job.loop("import", {"rows": 0}, advance)
    return end["rows"]


def roll_out(job):
    waves = job.body.json()
    for n, devices in enumerate(waves):
        wave = job.scope(f"wave-{n}")
        flashed = wave.map("flash", "devices", devices, parallel=50, undoable=True)
        if any(child.status != "succeeded" for child in flashed):
            raise muster.Fatal(f"wave {n} has failed")


def work(client):
    handlers = {"orders": fulfil, "payments": pay, "releases": release, "gates": decide,
                "imports": import_rows, "rollouts": roll_out}
    client.work(list(handlers), lambda job: handlers[job.queue](job))


def watch(client):
    request = {"pages": 1, "patience": 3600}

    report = client.add("agents", request, name="report")
    client.signal(client.find("agents", "report"), "approve", dedup="click-1")
    for token in client.follow(report, "reply"):
        print(token.text)
    thought = client.step_value(report, "turn-1/think")

    print(thought)


if __name__ == "__main__":
    {"work": work, "watch": watch}[sys.argv[1]](muster.Client())
