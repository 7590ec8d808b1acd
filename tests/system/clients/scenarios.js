// Usage: scenarios.js NAME QUEUE. Uses the installed TypeScript client as scenarios.py does its own.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { Client, Fatal, RetryAfter, Unavailable, Unknown } from "muster-client";

const client = new Client();
const queue = process.argv[3];

async function until(condition) {
  while (!(await condition())) await pause(20);
}

/** Starts a loop, and returns what stops it. */
function start(loop) {
  const stop = new AbortController();
  const ended = loop(stop.signal);
  return () => (stop.abort(), ended);
}

const work = (queues, handler, options) =>
  start((stop) => client.work(queues, handler, { ...options, stop }));
const run = async (body, options) => client.wait(await client.add(queue, body, options));
const show = async (job, ...names) => {
  const shown = await client.show(job);
  return names.map((name) => String(shown[name]));
};

const scenarios = {
  async jobs() {
    const stop = work(queue, (job) => {
      if (job.body.text === "fatal") throw new Fatal("no such user");
      if (job.body.text === "later" && job.attempt === 1) throw new RetryAfter("10ms");
      if (job.body.text === "bug") return 1n;
      job.followUp(`${queue}.next`);
      return job.body;
    }, { concurrency: 3 });
    const big = Buffer.alloc(1 << 20, Buffer.from([0, 13, 10, 255]));
    const echoes = await Promise.all([big, "é\r\n", { a: 1 }].map((body) => run(body)));
    assert.deepEqual(echoes.map((echo) => echo.result.bytes), [big, "é\r\n", '{"a":1}'].map(Buffer.from));
    assert.match((await run("fatal")).error, /^Fatal: no such user\n/);
    assert.match((await run("bug", { attempts: 1 })).error, /^TypeError/);
    assert.equal((await run("later", { backoff: ["1h", "1h"] })).result.text, "later");
    await stop();
    assert.equal(await client.call(["QLEN", `${queue}.next`]), 4);

    const job = await client.add(queue, "", {
      at: new Date(Date.now() + 36e5), ttl: "1d", maxRun: "1.5m", priority: -3, key: "k", tenant: "t",
      needs: { gpu: 2 }, unique: "u", lease: "7s",
    });
    assert.deepEqual(await show(job, "status", "priority", "key", "tenant", "needs", "unique", "retry"),
      ["scheduled", "-3", "k", "t", "gpu=2", "u", "7"]);
    assert.equal(await client.wait(job, "0s"), null);
    await assert.rejects(client.signal("nonsense", "go"), { code: "BADID" });
  },

  async turns() {
    const queues = ["a", "idle", "b", "c"].map((name) => `${queue}.${name}`);
    for (const name of "aaabbbccc") await client.add(`${queue}.${name}`, name);
    let order = "";
    const stop = work(queues, (job) => void (order += job.body.text));
    await until(() => order.length === 9);
    await stop();
    assert.equal(order, "abcabcabc");
  },

  async resources() {
    const started = [];
    let goOn = false;
    const stop = work(`${queue}.*`, async (job) => {
      started.push([job.tenant, job.needs.get("gpu")]);
      await until(() => goOn || job.needs.size === 0);
    }, { concurrency: 4, match: true, offers: { gpu: 2 } });
    const jobs = await Promise.all(["a", "b"].map((name) => client.add(`${queue}.${name}`, "", { needs: { gpu: 2 }, tenant: "t" })));
    await until(() => started.length);
    // It goes on fetching, and has no room for the other.
    for (let turn = 0; turn < 2; turn++) await client.wait(await client.add(`${queue}.c`));
    assert.deepEqual((await Promise.all(jobs.map((job) => show(job, "status")))).flat().sort(), ["ready", "running"]);
    goOn = true;
    for (const job of jobs) assert.equal((await client.wait(job)).status, "succeeded");
    await stop();
    assert.deepEqual(started[0], ["t", 2]);
  },

  async topics() {
    for (const offset of [0, 1, 1, 2]) {
      const added = await client.publish(queue, offset, { key: "k", dedup: String(offset) });
      assert.deepEqual(added, { partition: 0, offset });
    }
    const read = await client.read(queue, { offset: 1 });
    assert.deepEqual(read.map((record) => record.key + record.body.json()), ["k1", "k2"]);

    const seen = [];
    const fussy = (record) => {
      if (seen.push(record.offset) === 2) throw new RangeError();
    };
    await assert.rejects(client.consume(queue, "group", fussy), RangeError);
    const stops = [
      start((stop) => client.consume(queue, "group", fussy, { stop })),
      work(queue, (job) => job.emit(queue, "done")),
    ];
    await client.add(queue);
    await until(() => seen.includes(3));
    await Promise.all(stops.map((stop) => stop()));
    assert.deepEqual(seen, [0, 1, 1, 2, 3]);
  },

  /** The first server loses every answer but that to the greeting. */
  async doubt() {
    await assert.rejects(new Client().add(queue, "once"), Unknown);
    await new Client().add(queue, "named", { dedup: "name" });
    await assert.rejects(new Client({ servers: process.env.NOBODY, patience: "0s" }).add(queue), Unavailable);
  },

  /** Holds one job and adds others while the test kills the leader, which then makes a file. */
  async failover() {
    const held = await client.add(queue, "held");
    let [over, added] = [false, 0];
    const stop = work(queue, async (job) => {
      if (job.body.text === "held") await until(() => over);
      return job.step("echo", () => job.body.text);
    }, { concurrency: 3, lease: "30s" });
    const left = async () => (await client.show(held))["next-requeue-within"];
    const isRenewed = async () => {
      const before = await left();
      await pause(200);
      return before && (await left()) > before;
    };
    await until(isRenewed);
    console.log("ready");
    for (let last = false; !last; added++) {
      last = existsSync(process.env.KILLED);
      await client.add(queue, added, { dedup: String(added) });
    }
    await until(isRenewed);
    over = true;
    await client.wait(held);
    assert.deepEqual(await show(held, "status", "attempt"), ["succeeded", "1"]);
    await stop();
    console.log(added + 1);
  },

  async unrun() {
    await client.publish(queue, "");
    const generators = [function* () { yield; }, async function* () { yield; }];
    for (const generator of generators) {
      await assert.rejects(client.work(queue, generator), /generator/);
      await assert.rejects(client.consume(queue, "group", generator), /generator/);
    }
    const unawaited = () => [pause(1), Promise.reject(new Error("unheard"))];
    for (const handler of [...generators.map((generator) => () => generator()), unawaited]) {
      await assert.rejects(client.consume(queue, "group", handler), TypeError);
      const stop = work(queue, (job) => (job.body.text === "step" ? job.step("step", handler) : handler()));
      for (const body of ["", "step"])
        assert.match((await run(body, { attempts: 1 })).error, /TypeError: .*(generator|promises)/);
      await stop();
    }
    await assert.rejects(client.add(queue, { user: Promise.resolve("ada") }), /await it first/);
    assert.deepEqual(await show(await client.add(queue, { user: {} }), "body"), ['{"user":{}}']);

    const seen = [];
    const stop = start((stop) => client.consume(queue, "group", (record) => seen.push(record.offset), { stop }));
    await until(() => seen.length > 0);
    await stop();
    assert.deepEqual(seen, [0]);
  },

  async add() {
    console.log(await new Client({ timeout: "1s" }).add(queue));
  },

  /** MUSTER_TOKEN is a producer's, for this queue alone. */
  async operating() {
    const job = await client.add(queue, "typo", { attempts: 1, tenant: queue, key: "k", name: "one" });
    await client.add(`${queue}.other`, "", { tenant: queue });
    await client.limitTenant(queue, queue, { concurrency: 3, rate: "100/1s" });
    assert.deepEqual(await client.tenantLimits(queue), [
      { tenant: queue, concurrency: 3, rate: "100/1s", running: 0, ready: 1 },
    ]);
    await client.limitTenant(queue, queue);
    assert.deepEqual(await client.tenantLimits(queue), []);
    const found = async (filter) => {
      const ids = [];
      for await (const { id } of client.jobs(filter)) ids.push(String(id));
      return ids;
    };
    assert.equal((await found({ tenant: queue })).length, 2);
    assert.deepEqual(await found({ queue, key: "k", name: "one" }), [job]);
    assert.deepEqual(await found({ tenant: queue, status: "dead" }), []);

    const listed = async () => (await client.workers()).find(({ queues }) => queues[0] === queue);
    const working = client.work(queue, ({ body }) => body.json(), { concurrency: 2 });
    assert.equal((await client.wait(job)).status, "dead");
    assert.ok(await client.retry(job, { body: { a: 1 } }));
    assert.deepEqual((await client.wait(job)).result.json(), { a: 1 });
    assert.ok(!(await client.retry(job)));
    await until(listed);
    const { name, kind, pid, slots } = await listed();
    assert.deepEqual([kind, pid, slots], ["typescript", process.pid, 2]);
    assert.deepEqual([await client.drain(name), await client.drain("nobody")], [1, 0]);
    await working;

    await client.call(["CRON", "SET", queue, "@yearly", queue, "tick"]);
    assert.deepEqual([await client.pauseSchedule(queue), await client.pauseSchedule("none")], [true, false]);
    assert.deepEqual(await show(await client.runSchedule(queue), "body"), ["tick"]);
    assert.deepEqual([await client.resumeSchedule(queue), await client.runSchedule("none")], [true, null]);

    await client.publish(queue, "record");
    assert.deepEqual([await client.deleteQueue(queue), await client.deleteTopic(queue)], [true, true]);
    assert.deepEqual([await client.show(job), await client.deleteTopic(queue)], [null, false]);
  },

  async secured() {
    const tls = { ca: readFileSync(process.env.MUSTER_TLS_CA) };
    const producer = new Client();
    assert.equal(String((await producer.show(await producer.add(queue, "secret"))).body), "secret");
    await assert.rejects(producer.add("other"), { code: "NOPERM" });
    await assert.rejects(producer.work(queue, () => {}), { code: "NOPERM" });
    await assert.rejects(new Client({ tls, token: "wrong" }).add(queue), { code: "NOAUTH" });
    await assert.rejects(new Client({ tls: {}, patience: "0s" }).add(queue), /certificate/);
  },
};

await scenarios[process.argv[2]]();
