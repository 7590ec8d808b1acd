import assert from "node:assert/strict";
import { test } from "node:test";
import { type } from "arktype";
import { Fatal, Invalid, JobFailed, ResultTimeout } from "muster-client";
import * as v from "valibot";
import { z } from "zod";
import { quietApp, serving, settingsOf } from "./support.js";

const dates = {
  zod: z.object({ order: z.object({ due: z.iso.datetime().transform((text) => new Date(text)) }) }),
  valibot: v.object({ order: v.object({ due: v.pipe(v.string(), v.isoTimestamp(), v.transform((text) => new Date(text))) }) }),
  arktype: type({ order: { due: "string.date.iso.parse" } }),
  asynchronous: z.object({ order: z.object({ due: z.iso.datetime().transform(async (text) => new Date(text)) }) }),
};

for (const [library, schema] of Object.entries(dates)) {
  test(`a schema of ${library} parses once at each end, and names a bad field`, async (t) => {
    const app = quietApp();
    const later = app.job("later", { input: schema, output: schema }, ({ order }) => ({
      order: { due: new Date(order.due.getTime() + 1000).toISOString() },
    }));
    const good = { order: { due: "2027-03-14T07:00:00.000Z" } };
    const parent = app.job("parent", async (_, job) => (await later.map(job, "later", [good]))[0].order.due.getSeconds());
    await serving(t, app);
    assert.deepEqual(await (await later.add(good)).result(), { order: { due: new Date("2027-03-14T07:00:01Z") } });
    assert.equal(await (await parent.add()).result(), 1);

    const bad = { order: { due: 7 } };
    await assert.rejects(later.add(bad), (error) => error instanceof Invalid && /'later'.*order\.due/.test(error.message));
    const smuggled = later.get(await app.client.add("later", bad));
    await assert.rejects(smuggled.result(), { name: "JobFailed", status: "dead", reason: /order\.due/ });
    assert.equal((await smuggled.show()).attempt, 1);
  });
}

test("what JSON or JavaScript would spoil is refused, and a timeout says why", async (t) => {
  const app = quietApp();
  const echo = app.job("echo", (input) => (input === "map" ? { found: new Map([[1, 2]]) } : input));
  const broken = app.job("broken", () => assert.fail("no price"));
  const sandbox = await serving(t, app);
  await assert.rejects(echo.add([new Set([1])]), /cannot hold a Set/);
  await assert.rejects(echo.add({ mean: NaN }), /the number NaN/);
  await assert.rejects((await echo.add("map")).result(), { reason: /cannot hold a Map/ });
  await assert.rejects(echo.get(await app.client.add("echo", "1152921504606846977")).result(), { reason: /would round/ });
  const failing = await broken.add();
  await sandbox.drain();
  await assert.rejects(failing.result({ timeout: "1ms" }), /its backoff; its last error: .*no price/);
});

test("any JSON value crosses as JSON", async (t) => {
  const app = quietApp();
  const echo = app.job("echo", (input) => input);
  await serving(t, app);
  for (const value of ["text", "", '"', "5", 0, false, null, undefined, [1, "a"], { then: 1 }]) {
    const added = await echo.add(value);
    assert.deepEqual(await added.result(), value);
    assert.equal((await app.client.wait(added.id)).result.text, JSON.stringify(value) ?? "");
  }
  await assert.rejects(echo.add({ user: Promise.resolve() }), /await it first/);
  await assert.rejects(echo.get(await app.client.add("echo", "{")).result(), /input of job 'echo' is not JSON/);
});

test("what would not fit its schema after JSON is refused by its sender", async (t) => {
  const app = quietApp();
  const dated = app.job("dated", { input: z.object({ at: z.date() }) }, () => {});
  const wrong = app.job("wrong", { output: z.object({ cents: z.number() }) }, () => ({ cents: "9" }));
  await serving(t, app);
  await assert.rejects(dated.add({ at: new Date() }), /at: /);
  await assert.rejects((await wrong.add()).result(), { status: "dead", reason: /output of job 'wrong'.*cents/ });
});

test("many are added in order, or none if one is invalid", async (t) => {
  const app = quietApp();
  const count = app.job("count", { input: z.number(), priority: 3 });
  await serving(t, app, { work: false });
  await assert.rejects(count.addMany([1, 2, "three"]), Invalid);
  await assert.rejects(count.addMany("123"), /each character/);
  assert.deepEqual(await count.addMany([]), []);
  assert.equal(await app.client.call(["QLEN", "count"]), 0);

  const added = await count.addMany(Array(2500).keys(), (n) => ({ name: `n${n}`, priority: undefined }));
  assert.equal((await count.find("n2499")).id, added[2499].id);
  assert.equal(await count.find("n2500"), null);
  const shown = await app.client.show(added[1234].id);
  assert.deepEqual([String(shown.body), shown.priority], ["1234", 3]);
});

test("a handle waits, signals, follows and cancels", async (t) => {
  const app = quietApp();
  const approve = app.job("approve", async (_, job) => {
    job.log("asking");
    return (await job.awaitSignal("answer")).json();
  });
  await serving(t, app);
  const [first, second] = await approve.addMany([undefined, undefined]);
  await assert.rejects(first.result({ timeout: "10ms" }), ResultTimeout);
  await first.signal("answer", { yes: true });
  assert.deepEqual(await first.result(), { yes: true });
  const lines = [];
  for await (const line of first.follow()) lines.push(line.text);
  assert.deepEqual(lines, ["asking"]);
  assert.equal(await second.cancel(), true);
  await assert.rejects(second.result(), (error) => error instanceof JobFailed && error.status === "cancelled");
});

test("a task calls, maps, spawns, undoes and follows up", async (t) => {
  const app = quietApp();
  const seen = [];
  let isBroken = true;
  const note = app.job("note", (text) => void seen.push(text));
  const half = app.job("half", (n) => {
    if (n % 2 && isBroken) throw new Fatal(`${n} is odd`);
    return n / 2;
  });
  const whole = app.job("whole", async (n, job) => {
    await note.spawn(job, "begin", `begun ${n}`);
    note.followUp(job, `done ${n}`);
    return half.map(job, "all", [await half.call(job, "one", n), 2], { parallel: 1, failFast: true });
  });
  const undone = app.job("undone", async (_, job) => {
    await note.undo(job, "undo", "undone");
    await assert.rejects(half.call(job, "odd", 1), JobFailed);
    throw new Fatal("as expected");
  });
  const sandbox = await serving(t, app);
  assert.deepEqual(await (await whole.add(8)).result(), [2, 1]);
  const failing = await whole.add(3);
  await assert.rejects(failing.result(), { status: "dead", reason: /3 is odd.*step one: job 'half'/s });
  const partly = await whole.add(6);
  await assert.rejects(partly.result(), { reason: /is dead: .*3 is odd.*step all/s });
  await assert.rejects((await undone.add()).result(), /as expected/);
  await sandbox.drain();
  assert.deepEqual(seen.sort(), ["begun 3", "begun 6", "begun 8", "done 8", "undone"]);

  isBroken = false;
  await app.client.call(["REDRIVE", failing.id]);
  assert.deepEqual(await failing.result(), [0.75, 1]);
  await app.client.call(["REDRIVE", partly.id]);
  await assert.rejects(partly.result(), { reason: /step all/ });
});

test("the clock moves through delays, retries and schedules", async (t) => {
  const app = quietApp();
  const runs = [];
  const flaky = app.job("flaky", { attempts: 3, backoff: ["1m", "1m"] }, (_, job) => {
    runs.push(job.attempt);
    throw new Error("not now");
  });
  let ticks = 0;
  app.job("tick", (by) => void (ticks += by)).schedule("0 * * * *", 1);
  const sandbox = await serving(t, app);
  const added = await flaky.add(undefined, { delay: "1h" });
  await sandbox.advance("59m");
  assert.deepEqual(runs, []);
  await sandbox.advance("1m");
  assert.deepEqual(runs, [1]);
  await sandbox.advance("2h");
  assert.deepEqual([runs, (await added.show()).status, ticks], [[1, 2, 3], "dead", 3]);
});

test("an advance wakes more tasks than the worker has slots", async (t) => {
  const app = quietApp();
  let woken = 0;
  const nap = app.job("nap", (_, job) => job.sleep("nap", "1h").then(() => void woken++));
  const sandbox = await serving(t, app);
  await nap.addMany(Array(200));
  await sandbox.advance("1h");
  assert.equal(woken, 200);
});

test("another worker neither doubles a schedule nor resets a rate", async (t) => {
  const app = quietApp();
  let [ticks, calls] = [0, 0];
  app.job("tick", () => void ticks++).schedule("0 * * * *");
  const limited = app.job("limited", { attempts: 2, queue: { rate: "2/1d", tenantConcurrency: 3 } }, () => void calls++);
  const sandbox = await serving(t, app);
  await limited.addMany(Array(5));
  await sandbox.advance("1h");
  const stop = new AbortController();
  app.aroundWorker((_, next) => (stop.abort(), next()));
  await app.work({ stop: stop.signal });
  await sandbox.advance("1h");
  assert.deepEqual([ticks, calls], [2, 2]);
  const settings = await settingsOf(app, "limited");
  assert.deepEqual([settings.attempts, settings["tenant-concurrency"]], ["2", "3"]);
});

test("middleware runs in order", async (t) => {
  const app = quietApp();
  const seen = [];
  const whose = app.job("whose", (input, job) => `${job.tenant} ${input}`);
  const failing = app.job("failing", { attempts: 1 }, () => Promise.reject(new Error("no")));
  app.aroundAdds((jobs, next) => {
    for (const job of jobs) job.options.tenant ??= `tenant-${job.input}`;
    return next();
  });
  for (const name of ["outer", "inner"]) {
    app.aroundWorker(async (_, next) => {
      seen.push(`start ${name}`);
      await next();
      seen.push(`stop ${name}`);
    });
    // It neither awaits nor returns, and still the handler's outcome counts.
    app.aroundJobs((job, next) => void (seen.push(name), next()));
  }
  const sandbox = await serving(t, app, { concurrency: 1 });
  const added = await whose.addMany([1, 2]);
  assert.deepEqual(await Promise.all(added.map((each) => each.result())), ["tenant-1 1", "tenant-2 2"]);
  await assert.rejects((await failing.add()).result(), /Error: no/);
  await sandbox.close();
  assert.deepEqual(seen, ["start outer", "start inner", ...Array(3).fill(["outer", "inner"]).flat(), "stop inner", "stop outer"]);
});

test("middleware that forgets the handler does not finish the job", async (t) => {
  const app = quietApp();
  const skipped = app.job("skipped", { attempts: 1 }, () => {});
  app.aroundJobs(() => {});
  await serving(t, app);
  await assert.rejects((await skipped.add()).result(), /without calling next/);
});

test("mistakes in declarations are named", async (t) => {
  const app = quietApp();
  await assert.rejects(serving(t, app), /no job or actor with a handler/);
  const mail = app.job("mail", () => {}).schedule("@daily");
  assert.throws(() => app.actor("mail", { state: 0 }), /'mail' is declared twice/);
  assert.throws(() => mail.handle(() => {}), /already has a handler/);
  assert.throws(() => mail.schedule("@hourly"), /schedule 'mail' is declared twice/);
  assert.throws(() => app.job("a", { concurrency: 3 }), /no setting 'concurrency'/);
  assert.throws(() => app.job("b", { input: {} }), /Standard Schema/);
  assert.throws(() => app.job("c", { maxRun: 5000 }), /such as "30s"/);
  assert.throws(() => app.job("d", z.string(), () => {}), /\{ input: schema \}/);
  assert.throws(() => app.job(() => {}), /needs a name/);
  await assert.rejects(mail.add(undefined, { jobId: "17" }), /no option 'jobId'/);
  mail.schedule("61 * * * *", undefined, { name: "bad" });
  await assert.rejects(serving(t, app), /schedules of 'mail'.*61/);
});
