// Usage: node run.js PORT JOBS CONCURRENCY
// What muster-embedded does, with BullMQ on the Redis at that port.

import { Queue, Worker } from "bullmq";

const [port, jobs, concurrency] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };
const batch = 1000;

const queue = new Queue("bench", { connection });
const worker = new Worker("bench", async () => {}, { connection, concurrency });
await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

let runs = 0;
const allRan = new Promise((resolve, reject) => {
  worker.on("completed", () => ++runs === jobs && resolve());
  worker.on("error", reject);
});

const began = performance.now();
for (let added = 0; added < jobs; added += batch) {
  const job = { name: "job", data: "x".repeat(128) };
  await queue.addBulk(Array(Math.min(batch, jobs - added)).fill(job));
}
await allRan;
const seconds = (performance.now() - began) / 1000;

if ((await queue.getCompletedCount()) !== jobs) throw new Error("not every job has completed");
console.log(seconds);
await Promise.all([worker.close(), queue.close()]);
