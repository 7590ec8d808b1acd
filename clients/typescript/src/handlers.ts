// Calls the program's own functions, so that a return means that the work is done.

import { types } from "node:util";

const yields = (what: string): TypeError =>
  new TypeError(`${what} is a generator, which would never be run; give it a function that does not yield`);

const isThenable = (value: unknown): boolean => typeof (value as PromiseLike<unknown> | null)?.then === "function";

/** Refuses what is known to do nothing when it is called, before any work is taken for it. */
export function checkHandler(handler: unknown): void {
  if (typeof handler !== "function") throw new TypeError(`the handler must be a function, not ${typeof handler}`);
  if (types.isGeneratorFunction(handler)) throw yields("the handler");
}

/** Throws a TypeError if `run` returns its work undone, as `items.map(async …)` does. */
export async function call<A, T>(what: string, run: (argument: A) => T | Promise<T>, argument: A): Promise<T> {
  const result = await run(argument);
  if (types.isGeneratorObject(result)) throw yields(what);
  if (Array.isArray(result) && result.some(isThenable)) {
    // The work is not to run beside its retry, nor a rejection to end the process.
    await Promise.allSettled(result);
    throw new TypeError(`${what} returned promises that it has not awaited; use Promise.all`);
  }
  return result;
}
