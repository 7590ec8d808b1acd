// Usage: node run.js PORT[,PORT] SYSTEM SECONDS WORKLOAD...
// Runs tasks on muster, restate or dbos, and prints a figure for each workload:
//   many      tasks a second, of three steps each, 64 at a time
//   lone      milliseconds for one such task on an idle system
//   steps:N   milliseconds for a task of N steps
//   turns:N   milliseconds for a task of N turns, each a step and then a durable sleep of 1 ms
//   naps:N    the same with sleeps of 5 ms, which are long enough for Muster to suspend the task

import { finish, repeat } from "./measure.js";
import { CONCURRENCY, systems } from "./systems.js";

const [ports, system, time, ...asked] = process.argv.slice(2);
const seconds = Number(time);
const run = await systems[system](ports.split(",").map(Number));

function measure(loops, duration, input) {
  return repeat(loops, duration, async () => {
    const total = await run(input);
    if (total !== input.n) throw new Error(`a task gave ${total}, not ${input.n}`);
  });
}

const workloads = {
  many: async () => (await measure(CONCURRENCY, seconds, { n: 3 })).perSecond,
  lone: async () => (await measure(1, seconds / 3, { n: 3 })).p50,
  steps: async (n) => (await measure(1, seconds / 3, { n })).p50,
  turns: async (n) => (await measure(1, seconds / 3, { n, sleepMs: 1 })).p50,
  naps: async (n) => (await measure(1, seconds / 3, { n, sleepMs: 5 })).p50,
};

// Node compiles the code of steps and of sleeps while it warms up.
await Promise.all([0, 1].map((sleepMs) => measure(8, (seconds * 2) / 3, { n: 3, sleepMs })));

const figures = {};
for (const name of asked) {
  const [kind, n] = name.split(":");
  figures[name] = await workloads[kind](Number(n));
}
finish(figures);
