// The job whose handler is running, for code that is not given it.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Job } from "./job.js";

export const running = new AsyncLocalStorage<Job>();

/** The job of the handler that the caller is in, however many awaits deep. */
export const currentJob = (): Job | undefined => running.getStore();
