// Usage: core.js NAME QUEUE. What is particular to the TypeScript client, beside its tasks.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { setTimeout as pause } from "node:timers/promises";
import { Client, currentJob, Fatal } from "muster-client";

const require = createRequire(import.meta.url);
const logged = [];
const log = (message) => logged.push(message);
const client = new Client({ logger: { info: log, warn: log, error: log } });
const queue = process.argv[3];
const numbers = (length) => Array.from({ length }, (_, number) => number);

/** Starts a worker, and returns what stops it. */
function work(queues, handler, options) {
  const stop = new AbortController();
  const ended = client.work(queues, handler, { ...options, stop: stop.signal });
  return () => (stop.abort(), ended);
}

const scenarios = {
  async importAndRequireGiveTheSameClasses() {
    assert.equal(require("muster-client").Fatal, Fatal);
  },

  async manyJobsAreAddedInOrderAndAFailureSaysWhichWere() {
    const ids = await client.addMany(queue, numbers(2500));
    const stored = await client.call(["QPEEK", queue, 5000]);
    assert.deepEqual(stored.map(([, id, body]) => [String(id), Number(body)]), ids.map((id, number) => [id, number]));

    await assert.rejects(client.addMany(queue, [1, 2n]), TypeError);
    await assert.rejects(client.addMany(queue, "text"), /each character/);
    assert.equal(await client.call(["QLEN", queue]), 2500);
    const refusal = await client.addAll([{ queue }, { queue: "q".repeat(600) }, { queue, options: { name: "last" } }]).catch((error) => error);
    assert.deepEqual([refusal.code, ...refusal.added.slice(1)], ["TOOBIG", undefined, await client.find(queue, "last")]);
  },

  async manyWaitsShareFewSockets() {
    const ids = await client.addMany(queue, numbers(2000));
    const outcomes = ids.map((id) => client.wait(id));
    // These come last in the line, behind jobs that do not end.
    assert.equal(await client.wait(ids[0], "10ms"), null);
    await assert.rejects(client.wait("nonsense"), { code: "BADID" });
    await client.cancel(ids.at(-1));
    assert.equal((await outcomes.pop()).status, "cancelled");
    assert.ok(require("node:fs").readdirSync("/proc/self/fd").length < 200);

    const stop = work(queue, (job) => job.body, { concurrency: 64 });
    assert.deepEqual((await Promise.all(outcomes)).map(({ result }) => result.json()), numbers(1999));
    await stop();
  },

  async asksAndTellsOfOneActorKeepTheirOrder() {
    const stop = work(queue, (job) => void (job.state ??= []).push(job.body.json()), { actors: true, concurrency: 4 });
    const actor = client.actor(queue, "ada");
    await actor.state();
    await Promise.all(numbers(21).map((number) => (number % 2 ? actor.tell(number) : actor.ask(number))));
    assert.deepEqual(await actor.state(), numbers(21));
    await stop();
  },

  async anAskThatTimesOutSaysWhy() {
    const stop = work(queue, (job) => (job.key === "waits" ? job.awaitSignal("approval") : JSON.parse("{")), { actors: true });
    for (const [key, why] of [["waits", /it waits for .*approval/], ["fails", /its last error: SyntaxError/]])
      while (!why.test(await client.actor(queue, key).ask("", { timeout: "300ms" }).catch(String)))
        await client.call(["CANCEL", "QUEUE", queue]);
    await stop();
  },

  async oneWorkerServesActorsAndPlainJobs() {
    const plain = `${queue}.plain`;
    const handler = (job) => (job.queue === plain ? job.key : (job.state = (job.state ?? 0) + 1));
    const stop = work([queue, plain], handler, { actors: [queue] });
    for (const count of [1, 2]) assert.equal((await client.actor(queue, "ada").ask()).json(), count);
    assert.equal((await client.wait(await client.add(plain, "", { key: "k" }))).result.text, "k");
    await stop();
    const settings = (await client.call(["QCONFIG", plain])).map(String);
    assert.equal(settings[settings.indexOf("actors") + 1], "no");
  },

  async aHandlerFindsItsJobAndItsFailureGoesToTheLogger() {
    const stop = work(queue, async () => {
      await pause(1);
      throw new Fatal(currentJob().id);
    }, { concurrency: 2 });
    for (const id of await client.addMany(queue, [1, 2])) {
      assert.ok((await client.wait(id)).error.startsWith(`Fatal: ${id}`));
      assert.ok(logged.some((line) => line.startsWith(`job ${id} `)));
    }
    await stop();
    assert.equal(currentJob(), undefined);
  },

  async aResultThatIsRefusedFailsItsAttempt() {
    const stop = work(queue, (job) => "x".repeat(job.body.json()));
    const [large, small] = await client.addMany(queue, [17 << 20, 1], { attempts: 1 });
    assert.match((await client.wait(large)).error, /TOOBIG/);
    assert.equal((await client.wait(small)).result.text, "x");
    await stop();
  },

  async slotsStayEmptyPast64AbandonedHandlers() {
    const hung = [];
    const hang = async (job) => {
      await new Promise((resolve) => {
        hung.push(resolve);
        void client.cancel(job.id);
      });
    };
    const stop = work(queue, (job) => job.body.text && hang(job), { concurrency: 33, stopTimeout: "1ms" });
    await client.addMany(queue, numbers(64 + 33));
    while (logged.filter((line) => line.includes("abandoned")).length < 64 + 33) await pause(20);
    // A fetch that was under way may still fill its slots.
    let id;
    do id = await client.add(queue);
    while (await client.wait(id, "300ms"));
    hung[0]();
    assert.equal((await client.wait(id)).status, "succeeded");
    await stop();
  },

  async aTraceRunsFromTheProducerThroughAttemptsAndSteps() {
    const { SpanKind, SpanStatusCode, trace } = require("@opentelemetry/api");
    const { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-node");
    const exporter = new InMemorySpanExporter();
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    const next = `${queue}.next`;
    const stop = work([queue, next], async (job) => {
      if (job.queue === next) return;
      await job.step("once", () => 1);
      if (job.attempt === 1) throw new Error("not yet");
      job.followUp(next);
    });
    const id = await trace.getTracer("test").startActiveSpan("request", (span) =>
      client.add(queue, "", { backoff: ["1ms", "1ms"] }).finally(() => span.end()));
    await client.wait(id);
    while (exporter.getFinishedSpans().length < 5) await pause(20);
    await stop();

    const spans = exporter.getFinishedSpans();
    const parentOf = (span) => spans.find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId)?.name;
    assert.deepEqual(spans.map((span) => [span.name, parentOf(span), span.kind, span.status.code]).sort(), [
      ["request", undefined, SpanKind.INTERNAL, SpanStatusCode.UNSET],
      ["step once", `process ${queue}`, SpanKind.INTERNAL, SpanStatusCode.UNSET],
      [`process ${queue}`, "request", SpanKind.CONSUMER, SpanStatusCode.ERROR],
      [`process ${queue}`, "request", SpanKind.CONSUMER, SpanStatusCode.UNSET],
      [`process ${next}`, `process ${queue}`, SpanKind.CONSUMER, SpanStatusCode.UNSET],
    ].sort());
  },
};

await scenarios[process.argv[2]]();
