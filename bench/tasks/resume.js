// Usage: node resume.js PORT STEPS
// A child process takes a task through that many steps, to a wait for a signal, and is killed.
// Prints the milliseconds from sending the signal until the task's next action starts here.

import { fork } from "node:child_process";
import { once } from "node:events";
import { finish } from "./measure.js";
import { connect, resultOf, run, untilWaiting } from "./muster.js";

const [port, steps] = process.argv.slice(2).map(Number);
const client = connect(port);
let actions = 0;
let resumed;

async function task(job) {
  let total = 0;
  for (let step = 0; step < steps; step++) total += await job.step(`step ${step}`, () => ++actions);
  await job.awaitSignal("go");
  await job.step("next", () => (resumed = performance.now()));
  return total;
}

function keep() {
  process.on("disconnect", () => process.exit(1));
  return client.work("tasks", task);
}

async function takeOver() {
  const keeper = fork(import.meta.filename, process.argv.slice(2));
  const killed = once(keeper, "exit").then(([status]) => {
    if (!keeper.killed) throw new Error(`the first worker exited with ${status}`);
  });
  const id = await client.add("tasks");
  await untilWaiting(client, id);

  void client.work(["tasks", "ready"], (job) => (job.queue === "tasks" ? task(job) : true));
  await run(client, "ready"); // This worker is now connected.
  keeper.kill("SIGKILL");
  await killed;

  const signalled = performance.now();
  await client.signal(id, "go");
  const total = await resultOf(client, id);
  if (actions > 0) throw new Error(`${actions} recorded steps ran again`);
  if (total !== (steps * (steps + 1)) / 2) throw new Error(`the steps' values add up to ${total}`);
  finish({ ms: resumed - signalled });
}

await (process.send ? keep() : takeOver());
