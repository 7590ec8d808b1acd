"""`muster outbox`, between a real PostgreSQL and a real node."""

import contextlib
import itertools
import json
import os
import random
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from harness import ROOT, SANITIZED, Processes, eventually, fields
from harness.names import behind_bad_addresses
from harness.ports import Ports
from harness.postgres import Postgres

pytestmark = pytest.mark.xdist_group("outbox")

INSERT = "INSERT INTO muster_outbox (queue, body, options) VALUES (%s, %s, %s)"
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        ports = Ports()
        cleanup.callback(ports.release)
        processes = cleanup.enter_context(
            contextlib.closing(Processes(tmp_path_factory.mktemp("postgres"))))
        yield cleanup.enter_context(contextlib.closing(Postgres(processes, ports.take()))).start()


class Database:
    def __init__(self, postgres, server, template="template0"):
        self.postgres, self.server, self.name = postgres, server, "postgres"
        name = f"shop{next(NUMBERS)}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        self.name = name

    def run(self, statement, *values):
        """Commits a statement, and returns its rows."""
        with contextlib.closing(self.postgres.connect(self.name)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    @contextlib.contextmanager
    def transaction(self):
        with contextlib.closing(self.postgres.connect(self.name)) as connection, connection:
            yield connection.cursor()

    def add(self, queue, body, **options):
        self.run(INSERT, queue, body, json.dumps(options))

    def relay(self, *flags, user="boss"):
        """Without --remember, so that no DEDUP name hides a row that is added twice."""
        remember = () if "--remember" in flags else ("--remember", 0)
        return self.server.spawn("outbox", "--postgres", self.postgres.url(self.name, user),
                                 *remember, *flags)

    def await_relayed(self, table="muster_outbox"):
        eventually(lambda: not self.run(f"SELECT 1 FROM {table} WHERE error IS NULL LIMIT 1"),
                   "the rows to be relayed")

    def await_blocked(self):
        """The process in PostgreSQL of the relay that waits for a lock."""
        return eventually(lambda: self.run(
            "SELECT pid FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock'",
            self.name))[0][0]


@pytest.fixture
def database(postgres, server):
    database = Database(postgres, server)
    database.run(server.run("outbox", "--schema").stdout)
    return database


def bodies(server, queue):
    return [body.decode() for _, _, body in server.call("QPEEK", queue, 10_000)]


def await_bodies(server, queue, expected):
    """A job on another shard than the baton's appears a moment after its row has gone."""
    eventually(lambda: len(bodies(server, queue)) >= len(expected), f"the jobs of {queue}")
    assert bodies(server, queue) == expected


def settle(database, queue):
    """Sends a last row to the queue, behind which any repeat has arrived too."""
    database.await_relayed()
    database.add(queue, "last")
    database.await_relayed()


def test_each_committed_row_is_one_job_whatever_is_killed(database, server, postgres):
    database.run("CREATE TABLE orders (id serial, queue text, body text)")
    queues = [f"orders-{number}" for number in range(4)]
    relays = [database.relay("--lease", "2s") for _ in range(2)]

    def write(queue, rows):
        """A commit that fails may have happened. Only `orders` knows."""
        chance = random.Random(queue)
        while rows > 0:
            with contextlib.suppress(psycopg2.Error), contextlib.closing(
                    eventually(connected, "PostgreSQL")) as connection:
                while rows > 0:
                    batch = [f"order {next(NUMBERS)}" for _ in range(chance.randint(1, 12))]
                    cursor = connection.cursor()
                    cursor.execute("INSERT INTO muster_outbox (queue, body, options)"
                                   """ SELECT %s, unnest(%s), '{"key": "k"}'""", (queue, batch))
                    cursor.execute("INSERT INTO orders (queue, body) SELECT %s, unnest(%s)",
                                   (queue, batch))
                    if chance.random() < 0.2:
                        connection.rollback()
                    else:
                        connection.commit()
                        rows -= len(batch)

    def connected():
        with contextlib.suppress(psycopg2.OperationalError):
            return postgres.connect(database.name)

    def kill_relays():
        for index, relay in enumerate(relays):
            assert relay.kill() == -signal.SIGKILL
            relays[index] = database.relay("--lease", "2s")

    def kill_muster():
        server.kill()
        server.start()

    def kill_postgres():
        postgres.kill()
        postgres.start()

    def added():
        return sum(server.call("QLEN", queue) for queue in queues)

    faults = [kill_relays, kill_muster, kill_postgres] * (1 if SANITIZED else 2)
    total = 1000 if SANITIZED else 10_000
    with ThreadPoolExecutor(len(queues)) as pool:
        for fault in faults:
            # The relays have caught up, so that the fault meets them at work.
            database.await_relayed()
            before = added()
            share = total / len(faults) / len(queues)
            writers = [pool.submit(write, queue, share) for queue in queues]
            eventually(lambda: added() > before, "some new jobs")
            fault()
            for writer in writers:
                writer.result()

    assert database.run("SELECT count(*) FROM orders")[0][0] >= total
    for queue in queues:
        settle(database, queue)
        orders = database.run("SELECT body FROM orders WHERE queue = %s ORDER BY id", queue)
        await_bodies(server, queue, [body for body, in orders] + ["last"])
    assert [relay.stop() for relay in relays] == [0, 0]


def test_rows_that_became_jobs_are_not_added_again_once_those_are_long_gone(database, server):
    database.run("INSERT INTO muster_outbox (queue) SELECT 'mail' FROM generate_series(1, 1000)")
    with database.transaction() as reader:
        reader.execute("SELECT FROM muster_outbox FOR KEY SHARE")  # The DELETE waits for it.
        relay = database.relay("--lease", "2s")
        deleter = database.await_blocked()
        relay.kill()
        database.run("SELECT pg_terminate_backend(%s, 60000)", deleter)
        eventually(lambda: server.call("QLEN", "mail") == 1000)
        assert server.call("DELJOB", *(job for _, job, _ in server.call("QPEEK", "mail", 1000)))
        assert database.run("SELECT count(*) FROM muster_outbox") == [(1000,)]

    # Nor does a worker for every queue get the baton.
    server.restart()
    eventually(lambda: server.call("QSCAN", "BUSYLOOP", "MINLEN", 1)[1], "the lease to lapse")
    assert server.call("GETJOB", "NOHANG", "MATCH", "FROM", "*") is None
    database.relay()
    settle(database, "mail")
    await_bodies(server, "mail", ["last"])


def test_a_relay_that_was_frozen_with_rows_in_hand_adds_none(database, server):
    frozen = database.relay("--lease", "2s", "--poll", "100ms")
    settle(database, "warm")
    with database.transaction() as writer:
        writer.execute("LOCK muster_outbox")
        writer.execute(INSERT, ("mail", "once", "{}"))
        database.await_blocked()
        frozen.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, frozen.pid, os.WSTOPPED)
    other = database.relay()
    database.await_relayed()
    assert other.stop() == 0
    frozen.signal(signal.SIGCONT)
    settle(database, "mail")
    await_bodies(server, "mail", ["once", "last"])
    eventually(lambda: "STALE" in frozen.stderr)


def test_a_row_that_commits_behind_a_later_one_is_found(database, server):
    database.run("CREATE ROLE relay LOGIN")
    database.run("GRANT SELECT, UPDATE (error), DELETE ON muster_outbox TO relay")
    database.relay("--poll", "1h", "--lease", "1h", user="relay")
    with database.transaction() as slow:
        slow.execute(INSERT, ("mail", "first id", "{}"))
        database.add("mail", "second id")
        await_bodies(server, "mail", ["second id"])
        database.await_relayed()
    await_bodies(server, "mail", ["second id", "first id"])


SESSION = """SELECT 'backend', pg_backend_pid()::text
  UNION SELECT name, setting FROM pg_settings WHERE name !~ '^plpgsql'
  UNION SELECT 'listens', pg_listening_channels()
  UNION SELECT 'prepared', name FROM pg_prepared_statements
  UNION SELECT 'holds', objid::text FROM pg_locks WHERE locktype = 'advisory'
"""


@pytest.mark.parametrize("encoding", ["UTF8", "SQL_ASCII", "WIN1252"])
def test_the_relay_leaves_nothing_in_a_pooled_session(encoding, postgres, server, processes, ports):
    database = Database(postgres, server, f"template0 ENCODING '{encoding}'")
    database.run(server.run("outbox", "--schema").stdout)
    for setting in ("default_transaction_isolation = serializable", "synchronous_commit = off"):
        database.run(f"ALTER DATABASE {database.name} SET {setting}")
    # The relay needs other settings than these for its own transactions.
    database.run("""CREATE TABLE seen (isolation text, synchronous text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO seen VALUES
            (current_setting('transaction_isolation'), current_setting('synchronous_commit'));
          RETURN NULL; END $$;
        CREATE TRIGGER note AFTER DELETE ON muster_outbox EXECUTE FUNCTION note()""")
    port = ports.take()
    postgres.start_pooler(processes, port)
    url = f"postgres://boss@127.0.0.1:{port}/{database.name}"

    with contextlib.closing(psycopg2.connect(url)) as application:
        def session():
            with application, application.cursor() as cursor:
                cursor.execute(SESSION)
                return set(cursor.fetchall())

        before = session()
        assert ("transaction_isolation", "serializable") in before
        relay = server.spawn("outbox", "--postgres", url)
        # In WIN1252 the first row makes a statement fail.
        database.run("INSERT INTO muster_outbox (queue, body) VALUES ('odd', chr(129))")
        database.add("mail", "pooled")
        database.await_relayed()
        await_bodies(server, "mail", ["pooled"])
        assert session() == before
        assert relay.stop() == 0
        assert session() == before
    assert database.run("SELECT DISTINCT * FROM seen") == [("read committed", "on")]


def test_a_transaction_that_adds_a_row_notifies_nobody_and_can_be_prepared(database, server):
    database.relay()
    # PostgreSQL refuses to prepare a transaction that has notified.
    database.run("BEGIN; INSERT INTO muster_outbox (queue, body) VALUES ('mail', 'in two phases');"
                 "PREPARE TRANSACTION 'order'")
    database.run("COMMIT PREPARED 'order'")
    await_bodies(server, "mail", ["in two phases"])


def test_the_table_of_an_earlier_release_works_and_its_upgrade_is_named(database, server):
    database.run("""CREATE FUNCTION muster_outbox_notify() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN NOTIFY muster_outbox; RETURN NULL; END';
        CREATE TRIGGER muster_outbox_notify AFTER INSERT OR UPDATE ON muster_outbox
          FOR EACH STATEMENT EXECUTE FUNCTION muster_outbox_notify()""")
    relay = database.relay()
    database.add("mail", "before")
    upgrade = eventually(lambda: re.search("drop it with: (.*)", relay.stderr))[1]
    assert upgrade in (ROOT / "docs/postgres.md").read_text()
    database.run(upgrade)
    assert database.run("SELECT count(*) FROM pg_trigger") == [(0,)]
    database.add("mail", "after")
    await_bodies(server, "mail", ["before", "after"])


def test_a_locked_table_gathers_no_waiting_backends(database, server):
    def waiting():
        return database.run("SELECT pid, query_start FROM pg_stat_activity"
                            " WHERE datname = %s AND wait_event_type = 'Lock'", database.name)

    with database.transaction() as migration:
        migration.execute("LOCK muster_outbox")
        migration.execute(INSERT, ("mail", "after the lock", "{}"))
        killed = database.relay("--lease", "1s")
        abandoned = database.await_blocked()
        killed.kill()
        relay = database.relay()
        [(backend, since)] = eventually(
            lambda: (now := waiting()) and abandoned not in dict(now) and now, "one backend")
        [(again, _)] = eventually(
            lambda: (now := waiting()) and now != [(backend, since)] and now, "another try")
        assert again == backend
        eventually(lambda: "waiting for a lock" in relay.stderr)
    await_bodies(server, "mail", ["after the lock"])


def test_the_relay_tries_every_address_of_a_name(database, server, postgres, tmp_path):
    database.add("mail", "found")
    with behind_bad_addresses(server, tmp_path) as env:
        server.spawn("outbox", "--postgres", postgres.url(database.name), env=env)
        await_bodies(server, "mail", ["found"])


def test_ids_may_repeat_between_tables_databases_and_restores(database, server, postgres):
    database.add("mail", "in both")
    [row] = database.run("SELECT id, uid FROM muster_outbox")
    copy = Database(postgres, server, template=database.name)
    for each in (database, copy):
        each.relay("--remember", "1h")
        each.await_relayed()
    await_bodies(server, "mail", ["in both"])

    copy.add("mail", "id 2 of the copy")
    copy.await_relayed()
    await_bodies(server, "mail", ["in both", "id 2 of the copy"])
    database.run("INSERT INTO muster_outbox (id, uid, queue, body) OVERRIDING SYSTEM VALUE"
                 " VALUES (%s, %s, 'mail', 'restored')", *row)
    database.add("mail", "id 2")
    database.await_relayed()
    database.run("DROP TABLE muster_outbox;" + server.run("outbox", "--schema").stdout)
    database.add("mail", "id 1 again")
    await_bodies(server, "mail", ["in both", "id 2 of the copy", "id 2", "id 1 again"])


def test_a_bad_row_is_set_aside_and_a_good_one_keeps_its_options(database, server):
    bad = {"DELAY must be": {"delay": "soon"}, "'colour' is unknown": {"colour": "red"},
           "exclude each other": {"unique": "a", "dedup": "b"}, "JSON object": [1]}
    for number, options in enumerate(bad.values()):
        database.add("mail", f"good {number}")
        database.run(INSERT, "mail", "bad", json.dumps(options))
    database.add("q" * 513, "bad")
    database.run("INSERT INTO muster_outbox (queue, body) VALUES ('mail', repeat('x', 17 << 20))")
    text = "é\r\n'\"\\ THEN"
    for _ in range(2):
        database.add("rich", text, priority=3, key="k", tenant="t", needs={"gpu": 1}, attempts=2,
                     backoff=["1s", 60], unique="u", at="2999-01-01T00:00:00Z")
    database.relay("--poll", "1h", "--remember", "1h")
    database.await_relayed()

    reasons = database.run("SELECT error FROM muster_outbox ORDER BY id")
    causes = [*bad, "the limit is 512", "16 MiB"]
    assert [cause in reason for cause, (reason,) in zip(causes, reasons, strict=True)] == [True] * 6
    [job] = eventually(lambda: server.call("JSCAN", "BUSYLOOP", "QUEUE", "rich", "REPLY", "all")[1])
    assert [fields(job)[name] for name in ("body", "status", "priority", "key", "needs", "attempts")
            ] == [text.encode(), b"scheduled", 3, b"k", b"gpu=1", 2]

    database.run("UPDATE muster_outbox SET options = '{}', body = 'mended', error = NULL"
                 " WHERE options ? 'colour'")
    await_bodies(server, "mail", [f"good {number}" for number in range(4)] + ["mended"])


def test_a_confined_token_relays_only_to_its_queues(postgres, new_server, tmp_path):
    grant = {"token": "the-relay-s-own-token", "role": ["producer", "worker"], "allow": ["QCONFIG"],
             "queues": ["outbox.*", "mail"]}
    (tmp_path / "muster.json").write_text(json.dumps({"tokens": [grant]}))
    server = new_server("--config", tmp_path / "muster.json")
    database = Database(postgres, server)
    database.run(server.run("outbox", "--schema").stdout)
    for queue in ("payroll", "mail"):
        database.add(queue, "x")

    # A token that cannot hold the baton is no fault of the rows'.
    relay = database.relay("--token", grant["token"], "--baton", "elsewhere")
    eventually(lambda: "does not cover 'elsewhere'" in relay.stderr)
    database.relay("--token", grant["token"])
    database.await_relayed()
    assert database.run("SELECT queue, error FROM muster_outbox") == [
        ("payroll", "NOPERM this token does not cover 'payroll'")]
    client = server.client()
    client.call("AUTH", grant["token"])
    eventually(lambda: client.call("QLEN", "mail") == 1)


def test_any_name_of_a_table_stays_a_name_and_its_faults_are_told(database, server):
    name, quoted = "My App.x\"; DROP TABLE y; --{}'", '"My App"."x""; DROP TABLE y; --{}\'"'
    relay = database.relay("--table", name)
    eventually(lambda: "has no table" in relay.stderr)
    schema = server.run("outbox", "--schema", "--table", name).stdout
    database.run('CREATE SCHEMA "My App";' + schema
                 + f"ALTER TABLE {quoted} ALTER body DROP DEFAULT, ALTER body TYPE bytea USING '';"
                 + f"CREATE RULE keep AS ON DELETE TO {quoted} DO INSTEAD NOTHING")
    database.run(f"INSERT INTO {quoted} (queue, body) VALUES ('mail', %s)", b"\0\xff")
    eventually(lambda: "outlives its DELETE" in relay.stderr)
    database.run(f"DROP RULE keep ON {quoted}")
    database.await_relayed(quoted)
    [(_, _, body)] = eventually(lambda: server.call("QPEEK", "mail", 9))
    assert body == b"\0\xff"


def test_the_password_is_never_shown(muster, server, ports):
    nowhere = f"127.0.0.1:{ports.take()}"
    for url in (f"postgres://ada:sesame@sesame@{nowhere}/shop", f"postgres://ada:se/same@{nowhere}",
                f"postgres://ada:sesame%zz@{nowhere}", f"postgres//ada:sesame@{nowhere}",
                "postgres://127.0.0.1:sesame", "password='sesame"):
        refusal = muster("outbox", "--postgres", url, expect=2).stderr
        assert "--postgres must be" in refusal and "same" not in refusal
    url = f"postgres://ada:sesame@{nowhere}/shop"
    assert "sesame" not in muster("outbox", url, expect=2).stderr
    relay = server.spawn("outbox", "--log-level", "trace", env={"MUSTER_POSTGRES": url})
    eventually(lambda: relay.stderr.count("Connection refused") > 1)
    assert relay.stop() == 0 and "sesame" not in relay.stderr


def test_the_manual_shows_the_table_as_it_is(muster):
    manual = (ROOT / "docs/postgres.md").read_text()
    assert re.search(r"CREATE TABLE.*?\);", manual, re.S)[0] in muster("outbox", "--schema").stdout


def test_a_row_that_utf8_cannot_spell_is_set_aside(postgres, server):
    database = Database(postgres, server, "template0 ENCODING 'WIN1252'")
    database.run(server.run("outbox", "--schema").stdout)
    database.run("INSERT INTO muster_outbox (queue, body)"
                 " VALUES ('mail', 'before'), ('mail', chr(129)), ('mail', 'after')")
    database.relay()
    await_bodies(server, "mail", ["before", "after"])
    assert database.run("SELECT id FROM muster_outbox WHERE error LIKE '%UTF-8%'") == [(2,)]
