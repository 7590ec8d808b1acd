// Usage: node features.js PORT BODY_FILE TIMES
// Uses each feature so many times, and prints the seconds of one use, as JSON.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { connect, resultOf, run } from "./muster.js";

const client = connect(process.argv[2]);
const body = JSON.parse(readFileSync(process.argv[3], "utf8"));
const times = Number(process.argv[4]);
const bodies = Array(times).fill(body);
const seconds = {};

async function timeAll(feature, use) {
  const began = performance.now();
  const result = await use();
  seconds[feature] = (performance.now() - began) / 1000 / times;
  return result;
}

async function repeat(use) {
  for (let number = 0; number < times; number++) await use(number);
  return true;
}

const timeEach = (feature, use) => timeAll(feature, () => repeat(use));

const handlers = {
  jobs: (job) => job.body.json(),
  step: (job) => repeat((number) => job.step(String(number), () => body)),
  write: (job) => repeat(() => job.write("stream", body)),
  actors(job) {
    job.state = job.body.json();
    return true;
  },
  start: () => true,
};

await client.call(["PAUSE", "jobs", "out"]);
void client.work(Object.keys(handlers), (job) => handlers[job.queue](job), { actors: ["actors"] });
await run(client, "start", "");

await timeEach("add", () => client.add("added", body));
const jobs = await timeAll("add many", () => client.addMany("jobs", bodies));
await timeEach("show", () => client.show(jobs[0]));
await timeEach("signal", () => client.signal(jobs[0], "signal", body));
assert.deepEqual(await timeAll("work", async () => {
  await client.call(["PAUSE", "jobs", "none"]);
  return resultOf(client, jobs.at(-1));
}), body);

await timeAll("step", () => run(client, "step", ""));
const writer = await timeAll("write", async () => {
  const id = await client.add("write", "");
  await resultOf(client, id);
  return id;
});
assert.deepEqual(await timeAll("follow", async () => {
  const items = [];
  for await (const item of client.follow(writer, "stream")) items.push(item.json());
  return items;
}), bodies);

await timeEach("tell", () => client.actor("idle", "key").tell(body));
await timeEach("ask", () => client.actor("actors", "key").ask(body));

await timeEach("publish", () => client.publish("topic", body));
assert.deepEqual(await timeAll("read", async () => {
  const values = [];
  while (values.length < times)
    for (const record of await client.read("topic", { offset: values.length })) values.push(record.body.json());
  return values;
}), bodies);

process.stdout.write(JSON.stringify(seconds), () => process.exit(0));
