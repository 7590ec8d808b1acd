// Usage: node one-slot.js PORT SECONDS TASKS NAP
// Prints the latency of plain jobs on a worker of concurrency 1, whose queue also has that many
// tasks. Each sleeps for NAP, again and again.

import { finish, repeat } from "./measure.js";
import { connect, run, untilWaiting } from "./muster.js";

const [port, seconds, tasks, nap] = process.argv.slice(2);
const client = connect(port);

async function handle(job) {
  if (job.body.text === "plain") return true;
  for (let turn = 0; ; turn++) await job.sleep(`sleep ${turn}`, nap);
}

void client.work("mixed", handle, { concurrency: 1 });
const ids = await Promise.all(Array.from({ length: Number(tasks) }, () => client.add("mixed", "task")));
const allAsleep = async () => {
  for (const id of ids) await untilWaiting(client, id);
};
const measure = () => repeat(1, Number(seconds), () => run(client, "mixed", "plain"));

await allAsleep();
await measure(); // To warm up.
const { p50, p99 } = await measure();
await allAsleep();
finish({ p50, p99 });
