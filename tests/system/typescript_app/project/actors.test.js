import assert from "node:assert/strict";
import { test } from "node:test";
import { AskTimeout, Fatal, Invalid } from "muster-client";
import { z } from "zod";
import { quietApp, serving } from "./support.js";

function bank() {
  const app = quietApp();
  const wallets = app.actor("wallets", { state: { cents: 0 } });
  const deposit = wallets.message("Deposit", { input: z.object({ cents: z.int() }) }, ({ cents }, job) => (job.state.cents += cents));
  const describe = wallets.message("Describe", (_, job) => `${job.key} has ${job.state.cents}`);
  const transfer = wallets.message("Transfer", ({ to, cents }, job) => {
    job.state.cents -= cents;
    deposit.tellFrom(job, to, { cents });
    if (job.state.cents < 0) throw new Fatal("not enough money");
  });
  const close = wallets.message("Close", (_, job) => wallets.forget(job));
  const expire = wallets.message("Expire", (_, job) => close.setTimer(job, "close", "30d"));
  return { app, wallets, deposit, describe, transfer, expire };
}

test("a state and its tells change together, or not at all", async (t) => {
  const { app, wallets, deposit, describe, transfer } = bank();
  const sandbox = await serving(t, app);
  assert.equal(await deposit.ask("ada", { cents: 5 }), 5);
  assert.equal(await (await transfer.tell("ada", { to: "bob", cents: 2 })).result(), undefined);
  await assert.rejects(transfer.ask("ada", { to: "bob", cents: 9 }), { name: "AskFailed", reason: /not enough money/ });
  await sandbox.drain();
  assert.deepEqual([await wallets.state("ada"), await describe.ask("bob")], [{ cents: 3 }, "bob has 2"]);
  await assert.rejects(describe.ask("ada", undefined, { delay: "1h", timeout: "10ms" }), AskTimeout);
});

test("only a change is stored, and a timer can forget it", async (t) => {
  const { app, wallets, deposit, describe, expire } = bank();
  const sandbox = await serving(t, app);
  const stored = () => app.client.actor("wallets", "ada").state();
  assert.equal(await describe.ask("ada"), "ada has 0");
  assert.equal(await stored(), undefined);
  await deposit.tell("ada", { cents: 5 });
  await expire.tell("ada");
  await sandbox.advance("29d");
  assert.deepEqual(await stored(), { cents: 5 });
  await sandbox.advance("1d");
  assert.deepEqual([await stored(), await wallets.state("ada")], [undefined, { cents: 0 }]);
});

test("a task asks once, however often it is retried, and its queue stays one of jobs", async (t) => {
  const { app, deposit } = bank();
  const pay = app.job("pay", async (_, job) => {
    const cents = await deposit.askFrom(job, "ada", { cents: 5 });
    if (job.attempt < 3) throw new Error("again");
    return cents;
  });
  const sandbox = await serving(t, app);
  const paid = await pay.add(undefined, { unique: "once" });
  await sandbox.advance("1m");
  assert.equal(await paid.result(), 5);
  assert.ok(!(await app.client.call(["QSTAT", "pay"])).map(String).includes("actors"));
});

test("a bad message is dead at once, and says what the actor takes", async (t) => {
  const { app, wallets, deposit } = bank();
  await serving(t, app);
  await assert.rejects(deposit.ask("ada", { cents: "5" }), Invalid);
  await assert.rejects(deposit.ask(undefined, { cents: 5 }), /key/i);
  const ada = app.client.actor("wallets", "ada");
  for (const body of [{ constructor: {} }, { Deposit: { cents: 1 }, Close: {} }, [], "null", ""])
    await assert.rejects(ada.ask(body), /one of Deposit, Describe, Transfer, Close, Expire/);
  await assert.rejects(ada.ask({ Deposit: {} }), /message 'Deposit' of 'wallets' is invalid: cents/);
  assert.throws(() => wallets.message("Deposit"), /declared twice/);
  assert.throws(() => wallets.message('a"b'), /without quotes/);
  assert.throws(() => app.actor("carts", { state: { items: new Map() } }), /only what JSON can/);
  assert.throws(() => app.actor("carts"), /needs the \{ state \}/);
});
