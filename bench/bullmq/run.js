// Usage: node run.js PORT SYSTEM JOBS CONCURRENCY
// Adds jobs while a worker in this process runs them, on bullmq or muster. Prints the seconds until
// the server counts all of them as completed.

import { setTimeout as pause } from "node:timers/promises";

const BATCH = 1000;
const PADDING = "x".repeat(100); // A body has about 128 bytes of JSON.

/** Each starts a worker, and gives functions that add jobs and count the completed ones. */
const systems = {
  async bullmq(port, concurrency, handle) {
    const { Queue, Worker } = await import("bullmq");
    const connection = { host: "127.0.0.1", port };
    const queue = new Queue("bench", { connection });
    const worker = new Worker("bench", async (job) => handle(job.data), { connection, concurrency });
    await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
    return {
      add: (bodies) => queue.addBulk(bodies.map((data) => ({ name: "job", data }))),
      completed: () => queue.getCompletedCount(),
    };
  },

  async muster(port, concurrency, handle) {
    const { application, countOf } = await import("../tasks/muster.js");
    const app = application(port);
    const job = app.job("bench", async (body) => handle(body));
    void app.work({ concurrency });
    while (!(await countOf(app.client, "bench", "blocked"))) await pause(10);
    return {
      add: (bodies) => job.addMany(bodies),
      completed: () => countOf(app.client, "bench", "succeeded"),
    };
  },
};

const [port, system, ...sizes] = process.argv.slice(2);
const [jobs, concurrency] = sizes.map(Number);

const runs = new Uint8Array(jobs);
let ran = 0;
let onAllRan;
const allRan = new Promise((resolve) => (onAllRan = resolve));
const { add, completed } = await systems[system](Number(port), concurrency, ({ number }) => {
  runs[number]++;
  if (++ran === jobs) onAllRan();
});

const began = performance.now();
for (let added = 0; added < jobs; added += BATCH) {
  const length = Math.min(BATCH, jobs - added);
  await add(Array.from({ length }, (_, index) => ({ number: added + index, padding: PADDING })));
}
await allRan;
if (runs.some((count) => count !== 1)) throw new Error("not every job has run once");
while ((await completed()) !== jobs) await pause(1);
process.stdout.write(`${(performance.now() - began) / 1000}\n`, () => process.exit(0));
