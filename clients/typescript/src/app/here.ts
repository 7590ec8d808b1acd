// Runs an application's worker as the whole of this process.

import { constants } from "node:os";
import { inspect } from "node:util";
import { currentJob } from "../current.js";
import type { Job } from "../job.js";
import type { App, AppWorkOptions } from "./app.js";
import { onStopSignal } from "./signals.js";

/** Gives the exit code. */
export async function workHere(app: App, options: AppWorkOptions): Promise<number> {
  const { logger } = app.client;
  const [stop, halt] = [new AbortController(), new AbortController()];
  const failures = new WeakMap<Job, (error: unknown) => void>();
  let [code, signals] = [0, 0];

  onStopSignal((signal) => {
    const isSecond = ++signals === 2;
    // Only this ends a worker whose middleware hangs.
    if (signals > 2) process.exit(128 + constants.signals[signal]);
    logger.info(`${signal}: ${isSecond ? "handing the running jobs back" : "stopping once the running jobs have ended"}`);
    (isSecond ? halt : stop).abort();
  }, "SIGHUP");

  // Node would exit at once for either of these, and every running job would lose an attempt.
  const where = (): string => (currentJob() ? ` in job ${currentJob()?.id} of '${currentJob()?.queue}'` : "");
  process.on("unhandledRejection", (reason) => logger.error(`unhandled rejection${where()}: ${inspect(reason)}`));
  process.on("uncaughtException", (error) => {
    // Its handler may now wait for ever. Were the job handed back, it would end one worker after another.
    const culprit = currentJob();
    if (culprit) failures.get(culprit)?.(error);
    // It may have left anything half done, so the process takes no more jobs.
    if (code === 0) logger.error(`stopping for an uncaught exception${where()}: ${inspect(error)}`);
    code = 1;
    stop.abort();
  });

  if (!process.env.MUSTER_SOCKET) logger.info(`working ${app.served(options.only).join(", ")}`);
  await app.workWith({ ...options, stop: stop.signal, halt: halt.signal }, (job, handle) =>
    new Promise((resolve, reject) => {
      failures.set(job, reject);
      handle(job).then(resolve, reject);
    }));
  return code;
}
