// Usage: tasks.js NAME QUEUE. What is particular to tasks in TypeScript; ../tasks has what all languages share.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as pause } from "node:timers/promises";
import { Client, Fatal, StepFailed } from "muster-client";

const quiet = () => {};
const client = new Client({ logger: { info: quiet, warn: console.warn, error: quiet } });
const queue = process.argv[3];

async function until(condition) {
  while (!(await condition())) await pause(5);
}

/** Starts a worker, and returns what stops it. */
function work(handler, options) {
  const stop = new AbortController();
  const ended = client.work(queue, handler, { ...options, stop: stop.signal });
  return () => (stop.abort(), ended);
}

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

const add = (body = "") => client.add(queue, body, { attempts: 1 });
const shown = async (id, field) => String((await client.show(id))[field]);
const untilWaiting = (id) => until(async () => (await shown(id, "status")) === "waiting");

async function resultOf(id) {
  const { status, result, error } = await client.wait(id);
  assert.equal(status, "succeeded", error);
  return result.text;
}

async function errorOfParked(id) {
  await until(async () => (await shown(id, "parked")) === "1" || client.wait(id, "0s"));
  assert.equal(await shown(id, "parked"), "1");
  return shown(id, "error");
}

/** Runs a scenario with handlers that stay warm, and with ones that are replayed after each wait. */
async function warmAndCold(handler, story) {
  await Promise.all([1000, 0].map(async (maxWarm) => {
    const [stop, own] = [new AbortController(), `${queue}.${maxWarm}`];
    const worker = client.work(own, handler, { maxWarm, stop: stop.signal });
    await story(await client.add(own, "", { attempts: 1 }));
    stop.abort();
    await worker;
  }));
}

const scenarios = {
  async a_step_that_lost_a_race_and_was_aborted_stays_so() {
    const starts = new Map();
    await warmAndCold(async (job) => {
      const abort = new AbortController();
      const refund = job.step("refund", () => {
        starts.set(job.id, (starts.get(job.id) ?? 0) + 1);
        return pause(60_000, "paid", { signal: abort.signal });
      });
      await Promise.race([refund, job.awaitSignal("abort")]);
      await job.step("stop", () => abort.abort());
      await job.awaitSignal("bye");
      await job.step("last", () => {});
    }, async (id) => {
      await until(() => starts.has(id));
      await client.signal(id, "abort");
      await untilWaiting(id);
      await client.signal(id, "bye");
      await resultOf(id);
      assert.equal(starts.get(id), 1);
    });
  },

  async a_sleep_that_has_lost_among_many_never_ends() {
    let ended = false;
    const stop = work(async (job) => {
      const naps = Promise.all(Array.from({ length: 50 }, (_, n) => job.sleep(`nap ${n}`, "100ms")));
      await Promise.race([job.sleep("winner", "5ms"), job.sleep("loser", "150ms").then(() => (ended = true))]);
      await naps;
      await job.sleep("last", "200ms");
    });
    await resultOf(await add());
    assert.equal(ended, false);
    await stop();
  },

  async a_very_short_sleep_lasts_its_time() {
    const stop = work(async (job) => {
      for (let turn = 0; turn < 50; turn++) {
        const began = performance.now();
        await job.sleep(`nap ${turn}`, "2ms");
        assert.ok(performance.now() - began >= 2);
      }
    });
    await resultOf(await add());
    await stop();
  },

  async a_lost_await_takes_no_signal() {
    const ways = {
      race: (wait, timer) => Promise.race([wait, timer]),
      any: (wait, timer) => Promise.any([wait, timer]),
      chained: (wait, timer) => Promise.race([wait.then((payload) => payload).finally(() => {}), timer.then(() => {})]),
      byHand: (wait, timer) => new Promise((resolve, reject) => [wait, timer].forEach((each) => each.then(resolve, reject))),
    };
    await warmAndCold(async (job) => {
      for (const [name, race] of Object.entries(ways))
        await race(job.awaitSignal(name, { signal: "m" }), job.sleep(`${name} timer`, "1ms"));
      await Promise.race([job.awaitSignal("beside a step", { signal: "m" }), job.step("quick", () => {})]);
      const bad = job.step("bad", () => Promise.reject(new Error()), { attempts: 1 });
      await Promise.all([job.awaitSignal("beside a failure", { signal: "m" }), bad]).catch(() => {});
      await job.progress("raced");
      await job.awaitSignal("go");
      return job.awaitSignal("last", { signal: "m", within: "0s" });
    }, async (id) => {
      await until(async () => (await shown(id, "progress")) === "raced");
      await client.signal(id, "m", "kept");
      await client.signal(id, "go");
      assert.equal(await resultOf(id), "kept");
    });
  },

  async a_lost_await_can_be_awaited_again() {
    await warmAndCold(async (job) => {
      const [plain, chained] = [job.awaitSignal("a"), job.awaitSignal("b").then(({ text }) => text)];
      await Promise.race([plain, chained, job.sleep("patience", "1ms")]);
      await job.sleep("more", "1ms");
      await job.progress("raced");
      return (await plain).text + (await chained);
    }, async (id) => {
      await until(async () => (await shown(id, "progress")) === "raced");
      for (const name of "ba") await client.signal(id, name, name);
      assert.equal(await resultOf(id), "ab");
    });
  },

  async a_wait_that_is_also_awaited_elsewhere_has_not_lost() {
    await warmAndCold(async (job) => {
      const wait = job.awaitSignal("a");
      const other = (async () => (await wait).text)();
      await Promise.race([wait, job.sleep("patience", "1ms")]);
      await job.progress("raced");
      return other;
    }, async (id) => {
      await until(async () => (await shown(id, "progress")) === "raced");
      await client.signal(id, "a", "heard");
      assert.equal(await resultOf(id), "heard");
    });
  },

  async a_signal_goes_to_the_newest_await_where_losers_cannot_be_seen() {
    await warmAndCold(async (job) => {
      const next = async (n) => (await job.awaitSignal(`m${n}`, { signal: "m" })).text;
      for (const n of [0, 1, 2]) await Promise.race([next(n), job.sleep(`t${n}`, "1ms")]);
      await job.progress("raced");
      return next(3);
    }, async (id) => {
      await until(async () => (await shown(id, "progress")) === "raced");
      await client.signal(id, "m", "newest");
      assert.equal(await resultOf(id), "newest");
    });
  },

  async too_many_awaits_park_the_task() {
    const stop = work((job) => Promise.race(Array.from({ length: 1001 }, (_, n) => job.awaitSignal(`m${n}`))));
    assert.match(await errorOfParked(await add()), /over 1000 awaits/);
    await stop();
  },

  async lost_sleeps_do_not_wake_the_task() {
    const stop = work(async (job) => {
      for (let n = 0; n < 50; n++)
        await Promise.race([job.awaitSignal(`m${n}`, { signal: "m" }), job.sleep(`t${n}`, "1h")]);
      await job.progress("raced");
      await job.sleep("long", "10h");
    });
    const id = await add();
    for (let n = 0; n < 50; n++) await client.signal(id, "m");
    await until(async () => (await shown(id, "progress")) === "raced");
    await untilWaiting(id);
    assert.ok(Number(await shown(id, "next-requeue-within")) > 9 * 36e5);
    await stop();
  },

  async a_rejection_waits_for_its_await() {
    await warmAndCold(async (job) => {
      const refuse = () => Promise.reject(new Error("no"));
      const early = [job.step("a", refuse), job.step("b", refuse).then(String), job.step("c", refuse, { attempts: 1 })];
      await job.sleep("nap", "5ms");
      return (await Promise.allSettled(early)).map(({ reason }) => reason.message);
    }, async (id) => assert.deepEqual(JSON.parse(await resultOf(id)), ["no", "no", "step c: Error: no"]));
  },

  async a_failure_that_was_not_recorded_wins_no_replayed_race() {
    const [slow, winners] = [gate(), []];
    const stop = work(async (job) => {
      const loser = job.step("loser", () => slow.opened.then(() => Promise.reject(new Error("late"))));
      winners.push(await Promise.race([loser, job.step("winner", () => "winner")]));
      slow.open();
      await job.sleep("nap", "1ms");
    }, { maxWarm: 0 });
    await resultOf(await add());
    assert.deepEqual(winners, ["winner", "winner"]);
    await stop();
  },

  async a_retried_step_replays_the_steps_inside_it() {
    const ran = [];
    const stop = work((job) => job.step("outer", async () => {
      const slow = job.step("slow", () => pause(20).then(() => ran.push("slow")));
      await job.step("inner", () => ran.push("inner"));
      await job.sleep("nap", "1ms");
      if (ran.push("outer") < 4) throw new Error("again");
      await slow;
      return ran.sort();
    }, { attempts: 5, backoff: ["1ms", "1ms"] }));
    assert.deepEqual(JSON.parse(await resultOf(await add())), ["inner", "outer", "outer", "slow"]);
    await stop();
  },

  async a_failed_step_has_its_cause() {
    const cause = new RangeError("declined");
    const stop = work(async (job) => {
      const error = await job.step("charge", () => Promise.reject(cause), { attempts: 1 }).catch((error) => error);
      assert.ok(error instanceof StepFailed);
      assert.deepEqual([error.step, error.reason, error.cause], ["charge", "RangeError: declined", cause]);
      throw new AggregateError([error], "none worked");
    });
    const id = await client.add(queue);
    assert.match((await client.wait(id)).error, /^AggregateError: none worked[^]*step charge: RangeError: declined/);
    await stop();
  },

  async values_come_back_the_same() {
    const values = [undefined, null, "", "null\t", 0, [undefined, null, [undefined]], { a: { b: [1.5, "é"] } }];
    values.push("x".repeat(100_000));
    await warmAndCold(async (job) => {
      for (const [index, value] of values.entries()) assert.deepEqual(await job.step(`v${index}`, () => value), value);
      await job.sleep("nap", "1ms");
    }, async (id) => {
      await resultOf(id);
      assert.deepEqual((await client.stepValue(id, "v5")).json(), [null, null, [null]]);
      assert.equal((await client.stepValue(id, "v7")).json(), values[7]);
      assert.equal(await client.stepValue(id, "none"), null);
    });
  },

  async other_values_park_the_task_after_one_run() {
    const cycle = {};
    cycle.self = cycle;
    const values = {
      "a BigInt": 1n, "Set at .users[0]": { users: [new Set()] }, "Map": new Map(), "Date at .at": { at: new Date() },
      "Account": new (class Account {})(), "NaN at [0]": [NaN], "a cycle at .self": cycle, "Buffer": Buffer.alloc(1),
      "a function at .f": { f() {} }, "Promise": { later: Promise.resolve() }, "16 MiB": "é".repeat(9 << 20),
    };
    const ran = [];
    const stop = work((job) =>
      job.step("fetch", () => (ran.push(job.body.text), values[job.body.text])).catch(() => ran.push("caught")));
    for (const said of Object.keys(values)) {
      const error = await errorOfParked(await client.add(queue, said));
      assert.ok(error.includes("'fetch'") && error.includes(said), error);
    }
    assert.deepEqual(ran, Object.keys(values));
    await stop();
  },

  async bad_calls_are_refused_before_their_action() {
    const stop = work(async (job) => {
      const action = () => assert.fail("it ran");
      await assert.rejects(job.step("", action), /needs a name/);
      await assert.rejects(job.step("é".repeat(257), action), /over 512 bytes/);
      await assert.rejects(job.step("😀".slice(0, 1), action), /half a character/);
      await assert.rejects(job.step("a", action, { attempts: 0 }), /above 0/);
      await assert.rejects(job.step("a", action, { backoff: ["1s", "2s"] }), /no attempts/);
      await assert.rejects(job.step("a", action, { since: 2 }), /job.version/);
      await assert.rejects(job.step("a", Promise.resolve()), /must be a function/);
      await assert.rejects(job.sleep("a", 5), /a duration/);
      await assert.rejects(job.first("a", {}), /needs signals/);
      await assert.rejects(job.map("a", queue, "abc"), /each character/);
      await assert.rejects(job.loop("l", {}, () => {}), /true or false/);
      assert.throws(() => job.write("out", Buffer.alloc((1 << 20) + 1)), /1 MiB/);
      assert.throws(() => job.version(1), /before any step/);
      return job.step("a", () => "fine");
    });
    assert.equal(await resultOf(await add()), "fine");
    await stop();
  },

  async warm_handlers_are_bounded() {
    const limits = { maxWarm: 2, maxWarmBytes: 25_000 };
    for (const [name, limit] of Object.entries(limits)) {
      const [started, dropped, unwound] = [[], [], []];
      const stop = work(async (job) => {
        started.push(job.body.text);
        job.stop.onabort = () => dropped.push(job.body.text);
        try {
          await job.step("load", () => "x".repeat(10_000));
          await job.awaitSignal("go");
        } catch {
          unwound.push(job.body.text);
        }
      }, { [name]: limit });
      const ids = [];
      for (const body of "abc") await untilWaiting(ids[ids.push(await add(body)) - 1]);
      await until(() => dropped.length > 0);
      for (const id of ids.reverse()) await client.signal(id, "go").then(() => resultOf(id));
      assert.deepEqual({ started, dropped, unwound }, { started: [..."abca"], dropped: ["a"], unwound: [] }, name);
      await stop();
    }
  },

  async the_latest_handler_stays_warm_whatever_its_size() {
    let runs = 0;
    const stop = work(async (job) => {
      runs++;
      await job.step("load", () => "x".repeat(10_000));
      await job.sleep("nap", "10ms");
    }, { maxWarmBytes: 100 });
    await resultOf(await add());
    assert.equal(runs, 1);
    await stop();
  },

  async an_idle_handler_is_dropped() {
    const dropped = gate();
    let runs = 0;
    const stop = work(async (job) => {
      runs++;
      job.stop.onabort = dropped.open;
      await job.awaitSignal("go");
    }, { maxWarmIdle: "1ms" });
    const id = await add();
    await dropped.opened;
    await client.signal(id, "go");
    await resultOf(id);
    assert.equal(runs, 2);
    await stop();
  },

  async work_outside_a_step_wakes_its_task() {
    const gates = [gate(), gate()];
    let runs = 0;
    const stop = work(async (job) => {
      runs++;
      const work = gates[0].opened.then(() => job.step("late", () => "done")).then((value) => gates[1].opened.then(() => value));
      return Promise.race([job.awaitSignal("abort"), work]);
    });
    const id = await add();
    await untilWaiting(id);
    gates[0].open();
    await until(() => client.stepValue(id, "late"));
    await untilWaiting(id);
    gates[1].open();
    assert.deepEqual([await resultOf(id), runs], ["done", 1]);
    await stop();
  },

  async a_cancelled_task_frees_its_slot_and_runs_no_catch() {
    const seen = [];
    const stop = work(async (job) => {
      if (job.body.text === "next") return;
      try {
        await job.step("long", () => new Promise((resolve) => (seen.push("began"), (job.stop.onabort = resolve))));
        seen.push("went on");
      } catch {
        seen.push("caught");
      }
    });
    const id = await add();
    await until(() => seen.length > 0);
    await client.cancel(id);
    await resultOf(await add("next"));
    assert.deepEqual(seen, ["began"]);
    await stop();
  },

  async a_waiting_task_gives_back_its_resources() {
    let runs = 0;
    const stop = work(async (job) => {
      runs++;
      for (let turn = 0; turn < 200; turn++) await job.sleep(`nap ${turn}`, "1ms");
    }, { concurrency: 3, offers: { gpu: 1 } });
    await Promise.all([0, 1].map(() => client.add(queue, "", { needs: { gpu: 1 } }).then(resultOf)));
    assert.equal(runs, 2);
    await stop();
  },

  async a_stop_ends_a_loop_at_a_checkpoint() {
    const visited = [];
    const handler = (job) => job.forEach("all", [0, 1, 2, 3, 4], (item) => {
      if (visited.push(item) === 2) stopped = stop();
    }, { checkpointEvery: 100 });
    let stopped;
    let stop = work(handler);
    const id = await add();
    await until(() => visited.length >= 2);
    await stopped;
    assert.deepEqual([visited, await shown(id, "status"), await shown(id, "progress")], [[0, 1], "ready", "2 of 5"]);
    stop = work(handler);
    await resultOf(id);
    assert.deepEqual(visited, [0, 1, 2, 3, 4]);
    await stop();
  },

  async a_loop_that_only_reports_keeps_its_lease() {
    const stop = work(async (job) => {
      for (const end = performance.now() + 3000; performance.now() < end; ) await job.progress("busy");
    }, { lease: "2s" });
    await resultOf(await add());
    await stop();
  },

  async a_fast_writer_is_made_to_wait_and_a_fast_log_is_counted() {
    const stop = work(async (job) => {
      const buffer = Buffer.alloc(100_000);
      for (let index = 0; index < 120; index++) await job.write("out", buffer.fill(index));
      await job.step("between", () => {});
      for (let line = 0; line < 1000; line++) job.log("%d %s", line, "x".repeat(10_000));
    });
    const id = await add();
    let count = 0;
    for await (const { bytes } of client.follow(id, "out")) assert.deepEqual(bytes, Buffer.alloc(100_000, count++));
    assert.equal(count, 120);
    const lines = [];
    for await (const { text } of client.follow(id)) lines.push(text);
    const dropped = Number(/(\d+) lines were dropped/.exec(lines.at(-1))[1]);
    assert.equal(parseInt(lines.at(-2)) + 1 + dropped, 1000);
    await stop();
  },

  async a_full_stream_fails_the_attempt() {
    const stop = work(async (job) => {
      for (let index = 0; index < 70; index++) await job.write("out", Buffer.alloc(1 << 20));
    });
    assert.match((await client.wait(await add())).error, /TOOBIG/);
    await stop();
  },

  async an_action_has_its_caller_s_context() {
    const context = new AsyncLocalStorage();
    const stop = work((job) => context.run(job.body.text, async () => {
      assert.equal(context.getStore(), job.body.text);
      await job.sleep("nap", "1ms");
      return job.step("read", () => context.getStore());
    }), { concurrency: 4 });
    assert.deepEqual(await Promise.all([..."abcd"].map((body) => add(body).then(resultOf))), [..."abcd"]);
    await stop();
  },

  async many_things_at_once() {
    const numbers = Array.from({ length: 2500 }, (_, n) => n);
    const stop = work(async (job) => {
      if (job.body.text) return job.body;
      assert.deepEqual(await Promise.all(numbers.map((n) => job.step(`s${n}`, () => n))), numbers);
      const mapped = await job.map("map", queue, numbers.values(), { parallel: 200 });
      assert.deepEqual(mapped.map(({ result }) => result.json()), numbers);
      assert.deepEqual(await job.map("none", queue, []), []);
      assert.equal(await job.spawnMany("many", queue, numbers.slice(0, 1100)), 1100);
      assert.equal((await job.joinAll("all")).length, 1100);
      await job.sleep("nap", "1ms");
      throw new Fatal("all is well");
    }, { concurrency: 64, maxWarm: 0 });
    assert.match((await client.wait(await add())).error, /^Fatal: all is well/);
    await stop();
  },
};

await scenarios[process.argv[2]]();
