// Runs an application's workers as the children of `muster work --keep`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import { musterProgram } from "../program.js";
import type { App } from "./app.js";
import { UsageError } from "./load.js";
import { onStopSignal } from "./signals.js";

// Node cannot replace itself with another program, so it stays as the parent. If it is killed,
// descriptor 3 closes without a line, and this stops the supervisor.
const tied = '{ read -r _ <&3 || kill $$; } >/dev/null 2>&1 & exec "$@" 3<&-';

/** `flags` are the supervisor's, and `child` is the command of each process. Gives the exit code. */
export async function workInProcesses(app: App, queues: string[], flags: string[], child: string[]): Promise<number> {
  const { servers, token, tls } = app.options;
  if (tls && !process.env.MUSTER_TLS_CA) throw new UsageError("--processes cannot use the App's tls option; set MUSTER_TLS_CA");
  const env = { ...process.env };
  if (servers !== undefined) env.MUSTER_SERVER = String(servers);
  if (token !== undefined) env.MUSTER_TOKEN = token;

  const command = [musterProgram(), "work", ...queues, "--keep", ...flags, "--", ...child];
  // In a group of its own, it hears a terminal's Ctrl-C only from here.
  const supervisor = spawn("sh", ["-c", tied, "muster-node", ...command], { env, detached: true, stdio: ["ignore", 1, 2, "pipe"] });
  onStopSignal((signal) => supervisor.kill(signal));
  process.on("SIGHUP", () => supervisor.kill("SIGHUP"));

  const tie = (supervisor.stdio[3] as Writable).on("error", () => {});
  const [code, signal] = (await once(supervisor, "exit")) as [number | null, NodeJS.Signals];
  await new Promise((resolve) => tie.write("\n", resolve));
  return code ?? 128 + constants.signals[signal];
}
