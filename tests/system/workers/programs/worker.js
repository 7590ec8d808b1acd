// A TypeScript client's worker that acts out the bodies of jobs and records. See ../README.md.

import { appendFileSync, existsSync } from "node:fs";
import { setImmediate as nextTurn, setTimeout as pause } from "node:timers/promises";

import { Client, Fatal } from "muster-client";

const setting = (name) => process.env[`WORKER_${name}`];
const seconds = (name) => `${setting(name)}s`;
const file = (name) => `${setting("FOLDER")}/${name}`;
const note = (what, name) => appendFileSync(file("notes"), `${what} ${name} ${process.pid}\n`);

function withCauses(outer) {
  outer.cause = new Error("cannot save", { cause: new Error("disk on fire") });
  return outer;
}

async function actOut({ body, stop }) {
  const [name, ...acts] = body.text.split(" ");
  const adder = acts.includes("add") ? new Client({ timeout: "4s" }) : null;
  await adder?.call(["PING"]);
  let added;
  for (const act of acts) {
    // From here, the loop comes to its timers before its sockets.
    if (act === "block") await nextTurn();
    note(act, name);
    const shut = () => !existsSync(file(`open-${name}-${act}`));
    if (act === "raise") throw withCauses(new Error("order failed"));
    if (act === "fatal") throw withCauses(new Fatal("order failed"));
    if (act === "abort") AbortSignal.abort().throwIfAborted();
    if (act === "quit") throw Object.create(null);
    if (act === "segfault") process.kill(process.pid, "SIGSEGV");
    if (act === "add") added = adder.add(`${setting("QUEUE")}-added`, "");
    if (act === "add" || act === "nap") {
      await pause(300);
      continue;
    }
    while (shut()) {
      if (act === "hold" && stop?.aborted) return note("stopped", name);
      if (act === "block") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      // A handler's own timer must not be what keeps the process alive.
      else await pause(20, null, { ref: false });
    }
  }
  await added;
  note("end", name);
  return setting("NAME");
}

const stopping = new AbortController();
process.on("SIGTERM", () => stopping.abort());
const options = {
  lease: seconds("LEASE"),
  stopTimeout: seconds("STOP_TIMEOUT"),
  stop: stopping.signal,
};
if (setting("ROLE") === "consume") {
  await new Client().consume(setting("QUEUE"), "group", actOut, options);
} else {
  const concurrency = Number(setting("CONCURRENCY"));
  await new Client().work(setting("QUEUE"), actOut, {
    ...options,
    concurrency,
    grace: seconds("GRACE"),
  });
}
