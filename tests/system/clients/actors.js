// Usage: actors.js NAME QUEUE. Durable actors in TypeScript, as actors.py has them in Python.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { AskFailed, AskTimeout, Client, Fatal } from "muster-client";

const quiet = () => {};
const client = new Client({ logger: { info: quiet, warn: console.warn, error: quiet } });
const queue = process.argv[3];
const odd = "a/b #?%<é>";
const once = { attempts: 1 };
const [ada, bob] = [client.actor(queue, odd), client.actor(queue, "bob".repeat(170))];

async function until(condition) {
  while (!(await condition())) await pause(20);
}

/** Starts a worker, and returns what stops it. */
function work(handler, options) {
  const stop = new AbortController();
  const ended = client.work(queue, handler, { ...options, actors: true, stop: stop.signal });
  return () => (stop.abort(), ended);
}

const deposit = (cents) => ({ Deposit: { cents } });
const transfer = (cents) => ({ Transfer: { to: bob.key, cents } });
const shown = async (id, field) => String((await client.show(id))[field]);
const timerCount = async () => (await ada.show()).timerCount;

async function wallet(job) {
  const { Deposit, Transfer, Approve, Spoil, Close } = job.body.json();
  const state = (job.state ??= { cents: 0 });
  if (Deposit) state.cents += Deposit.cents;
  if (Transfer) {
    state.cents -= Transfer.cents;
    job.tell(queue, Transfer.to, deposit(Transfer.cents));
    job.setTimer("reminder", "1h");
    if (state.cents < 0) throw new Fatal("overdrawn");
  }
  if (Approve) state.cents += (await job.awaitSignal("approval")).json();
  if (Spoil) state.when = new Date();
  if (Close) job.state = undefined;
  return Close ? "closed" : state.cents;
}

async function listed(field, options) {
  const found = [];
  for await (const actor of client.actors(queue, options)) found.push(String(actor[field]));
  return found;
}

const scenarios = {
  async wallets() {
    assert.deepEqual([await ada.state(), await ada.show()], [undefined, null]);
    await assert.rejects(ada.ask(deposit(10), { timeout: "10ms" }), (error) => error instanceof AskTimeout && /it is ready/.test(error));
    const stop = work(wallet, { concurrency: 4 });
    await Promise.all(Array.from({ length: 7 }, () => ada.tell(deposit(10))));
    assert.equal(await ada.tell(deposit(10), { dedup: "once" }), await ada.tell(deposit(10), { dedup: "once" }));
    assert.equal((await ada.ask(deposit(10))).json(), 100);

    await assert.rejects(ada.ask(transfer(101)), { name: "AskFailed", status: "dead", reason: /overdrawn/ });
    await assert.rejects(ada.ask({ Spoil: {} }, once), /only what JSON can.*Date at \.when/);
    assert.deepEqual([await ada.state(), await timerCount(), await bob.show()], [{ cents: 100 }, 0, null]);

    assert.equal((await ada.ask(transfer(30))).json(), 70);
    await until(async () => (await bob.state())?.cents === 30);
    assert.equal(String(await client.call(["STATE", queue, odd])), '{"cents":70}');
    assert.equal((await bob.ask({ Close: {} })).text, '"closed"');
    assert.equal(await bob.state(), undefined);
    assert.match((await client.wait(await client.add(queue, deposit(1), once))).error, /needs a key/);
    await stop();
  },

  async outside() {
    const keys = Array.from({ length: 120 }, (_, number) => `device/${String(number).padStart(3, "0")}`);
    assert.ok(!(await Promise.all(keys.map((key) => client.actor(queue, key).set(key)))).includes(true));
    assert.deepEqual([await ada.set([1], { ifNew: true }), await ada.set([2], { ifNew: true })], [false, true]);
    assert.deepEqual([await ada.state(), (await ada.show()).state], [[1], [1]]);
    assert.deepEqual(await listed("key"), [odd, ...keys]);
    assert.deepEqual(await listed("state", { prefix: "device/119", withState: true }), ["device/119"]);
    assert.deepEqual([await ada.delete(), await ada.delete()], [true, false]);
    const first = client.actor(queue, keys[0]);
    assert.deepEqual([await first.set(undefined), await first.show()], [true, null]);

    const long = { text: 'say "9007199254740993\\', exact: 2 ** 60, fraction: 1 / 3, tiny: 2 ** -100 };
    await ada.set(long);
    assert.deepEqual(await ada.state(), long);
  },

  async timers() {
    const stop = work((job) => {
      job.state = [...(job.state ?? []), job.body.text];
      if (job.body.text === "start") {
        job.setTimer("cancelled", "0s", "cancelled");
        job.cancelTimer("cancelled");
        job.setTimer("replaced", "1h", "old");
        job.setTimer("later", "1h", "later");
      } else if (job.body.text === "hurry") {
        job.setTimer("replaced", "10ms", "new");
      } else {
        job.cancelTimer("later");
      }
    });
    await ada.ask("start");
    assert.equal(await timerCount(), 2);
    await ada.ask("hurry");
    await until(async () => (await timerCount()) === 0);
    await stop();
    assert.deepEqual(await ada.state(), ["start", "hurry", "new"]);
  },

  async asks() {
    async function handle(job) {
      if (job.body.text === "cycle") return job.ask(queue, job.key === odd ? bob.key : odd, "cycle", once);
      if (job.key !== odd) return wallet(job);
      const first = (await job.ask(queue, bob.key, deposit(1))).json();
      job.state = (await job.ask(queue, bob.key, deposit(2), { step: "again" })).json();
      const failed = await job.ask(queue, "poor", transfer(1)).catch((error) => error);
      return [first, job.state, failed instanceof AskFailed && failed.reason.includes("overdrawn")];
    }
    for (const maxWarm of [1000, 0]) {
      await bob.delete();
      const stop = work(handle, { maxWarm });
      assert.deepEqual((await ada.ask()).json(), [1, 3, true]);
      assert.deepEqual([await ada.state(), await bob.state()], [3, { cents: 3 }]);
      await assert.rejects(ada.ask("cycle", once), /a cycle of asks/);
      await stop();
    }
  },

  async failed_ask() {
    const stop = work((job) => (job.key === odd ? job.scope("s").ask(queue, bob.key, transfer(1)) : wallet(job)));
    const message = await ada.tell();
    assert.match((await client.wait(message)).error, /overdrawn/);
    assert.equal(await shown(message, "attempt"), "1");
    await bob.set({ cents: 1 });
    await client.call(["REDRIVE", message]);
    assert.equal((await client.wait(message)).status, "succeeded");
    await stop();
  },

  async changed_while_waiting() {
    let starts;
    // A state that the worker has just written comes back, however large.
    const padding = "x".repeat(100_000);
    async function approve(meanwhile) {
      starts = 0;
      const message = await ada.tell({ Approve: {} });
      await until(async () => (await shown(message, "status")) === "waiting");
      await meanwhile?.();
      await client.signal(message, "approval", 1);
      return [(await client.wait(message)).result.json(), starts];
    }
    const stop = work((job) => (starts++, wallet(job)));
    assert.deepEqual(await approve(), [1, 1]);
    assert.deepEqual(await approve(() => ada.set({ cents: 500, padding })), [501, 2]);
    assert.deepEqual(await approve(), [502, 1]);
    assert.deepEqual(await ada.state(), { cents: 502, padding });
    assert.deepEqual(await approve(() => ada.delete()), [1, 2]);
    await stop();
  },

  async undecodable() {
    const stop = work(wallet);
    for (const stored of [Buffer.from([34, 255, 34]), Buffer.alloc(0), Buffer.from('{"cents":9007199254740993}')]) {
      await client.call(["ASET", queue, odd, "STATE", stored]);
      const message = await ada.tell(deposit(1));
      await until(async () => (await shown(message, "parked")) === "1");
      assert.match(await shown(message, "error"), /does not decode/);
      assert.deepEqual(await client.call(["STATE", queue, odd]), stored);
      await ada.set({ cents: 5 });
      assert.equal((await client.wait(message)).result.json(), 6);
    }
    await stop();
  },

  async deposits() {
    const stop = work(wallet);
    console.log((await ada.ask(deposit(5))).text);
    await stop();
  },
};

await scenarios[process.argv[2]]();
