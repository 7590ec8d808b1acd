#!/usr/bin/env node
// The command `muster-node`.

import { inspect, parseArgs } from "node:util";
import type { AppWorkOptions } from "./app/app.js";
import { workHere } from "./app/here.js";
import { loadApp, UsageError } from "./app/load.js";
import { workInProcesses } from "./app/processes.js";
import { millis, readAmounts, type Duration } from "./values.js";

const usage = `Usage: muster-node work FILE[:EXPORT] [flags]
       muster-node apply FILE[:EXPORT]

"work" runs the jobs and actors of the App that FILE exports, until SIGTERM or SIGINT.
"apply" only sets its queues' settings and its schedules, as "work" does when it starts.

  --concurrency N         Handlers that run at one time (16)
  --only NAME...          Work just these jobs and actors
  --no-apply              Leave the settings and schedules alone
  --grace D               How long running jobs have after a signal (30s)
  --stop-timeout D        How long a handler may ignore job.stop (10s)
  --lease D               How soon a dead worker's jobs go to another (10s)
  --offers gpu=1,ram=8    The resources that running jobs share
  --processes N|MIN:MAX   Run each job in one of so many supervised processes
  --max-memory SIZE       With --processes: replace one that has grown to this
  --max-jobs N            With --processes: replace one after so many jobs
  --log-level LEVEL       With --processes: of the supervisor's log (info)

The nodes are the App's, or else those of MUSTER_SERVER.`;

const text = { type: "string" } as const;
const common = { grace: text, "stop-timeout": text, lease: text, offers: text };
const supervised = { "max-memory": text, "max-jobs": text, "log-level": text };
const options = {
  ...common,
  ...supervised,
  concurrency: text,
  processes: text,
  only: { type: "string", multiple: true },
  "no-apply": { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

type Flags = Partial<Record<Exclude<keyof typeof options, "only" | "no-apply" | "help">, string>>;

async function main(): Promise<number> {
  const { values, positionals } = asUsage(() => parseArgs({ options, allowPositionals: true }));
  const { help, only: named, "no-apply": noApply, ...flags } = values;
  if (help) {
    console.log(usage);
    return 0;
  }
  const [command, target, ...more] = positionals;
  if (command === "apply" && target && more.length + Object.keys(values).length === 0) {
    await (await loadApp(target)).apply();
    return 0;
  }
  if (command !== "work" || !target || (more.length > 0 && !named))
    throw new UsageError(`expected "work FILE" or "apply FILE"\n\n${usage}`);
  const only = named && [...named, ...more];
  const work = asUsage(() => workOptions(flags));

  const app = await loadApp(target);
  const queues = asUsage(() => app.served(only));
  if (flags.processes === undefined) return workHere(app, { ...work, only, apply: !noApply });

  const { processes, ...passed } = flags;
  const words = Object.entries({ ...passed, concurrency: processes }).flatMap(([name, value]) => [`--${name}`, value]);
  const child = [process.execPath, ...process.execArgv, __filename, "work", target, ...(noApply ? ["--no-apply"] : [])];
  for (const name of only ?? []) child.push(`--only=${name}`);
  return workInProcesses(app, queues, words, child);
}

function workOptions(flags: Flags): AppWorkOptions {
  if (flags.processes !== undefined && flags.concurrency !== undefined)
    throw new Error("--concurrency cannot go with --processes: each process works one job at a time");
  for (const name in supervised) if (name in flags && flags.processes === undefined) throw new Error(`--${name} needs --processes`);
  if (!/^[1-9]\d*$/.test(flags.concurrency ?? "1")) throw new Error(`--concurrency is a number from 1, not "${flags.concurrency}"`);
  if (flags.offers !== undefined && !/^[^=,]+=\d+(,[^=,]+=\d+)*$/.test(flags.offers))
    throw new Error(`--offers is such as gpu=1,ram=8, not "${flags.offers}"`);
  const duration = (given?: string): Duration | undefined => (given === undefined ? undefined : `${millis(given as Duration)}ms`);
  return {
    concurrency: flags.concurrency === undefined ? undefined : Number(flags.concurrency),
    grace: duration(flags.grace),
    stopTimeout: duration(flags["stop-timeout"]),
    lease: duration(flags.lease),
    offers: Object.fromEntries(readAmounts(flags.offers ?? "")),
  };
}

function asUsage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

/** The app's open connections, or a handler that was abandoned, would keep the process. Pipes are flushed first. */
function exit(code: number): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

main().then(exit, (error: unknown) => {
  console.error(`muster-node: ${error instanceof UsageError ? error.message : inspect(error)}`);
  exit(error instanceof UsageError ? 2 : 1);
});
