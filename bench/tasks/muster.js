// Muster's TypeScript client, as scripts/bench compiles it.

import { setTimeout as pause } from "node:timers/promises";
import { App, Client } from "../../clients/typescript/dist/index.js";

export function connect(port) {
  return new Client({ servers: `127.0.0.1:${port}` });
}

export function application(port) {
  return new App({ servers: `127.0.0.1:${port}` });
}

/** Adds a job, and gives its result. */
export async function run(client, queue, body) {
  return resultOf(client, await client.add(queue, body));
}

export async function resultOf(client, id) {
  const outcome = await client.wait(id);
  if (outcome.status !== "succeeded") throw new Error(`a job ended as ${JSON.stringify(outcome)}`);
  return outcome.result.json();
}

export async function untilWaiting(client, id) {
  while (String((await client.show(id)).status) !== "waiting") await pause(10);
}

/** One of the figures of QSTAT. */
export async function countOf(client, queue, name) {
  const words = (await client.call(["QSTAT", queue])) ?? [];
  return words.find((_, index) => String(words[index - 1]) === name) ?? 0;
}
