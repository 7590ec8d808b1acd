// The real timers and clock. A test's fake timers replace the global ones, and would stop every command.

import { performance } from "node:perf_hooks";
import * as timers from "node:timers";
import * as promised from "node:timers/promises";
import { runInThisContext } from "node:vm";

export const { clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } = timers;
export const { setTimeout: pause } = promised;
export { performance };

// Jest gives each module a copy of `process`, whose nextTick may be fake before this is loaded.
export const { nextTick } = runInThisContext("process") as NodeJS.Process;
