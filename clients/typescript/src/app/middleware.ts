// Functions that run around each handler, each add and each worker.

import type { Job } from "../job.js";
import type { JobOptions } from "../values.js";

/** A job or a message that is about to be added. Middleware may change its input and its options. */
export interface Addition {
  readonly queue: string;
  /** Its name, if it is a message to an actor. */
  readonly message?: string;
  input: unknown;
  options: JobOptions;
}

/** `next` runs the handler, and gives its result. */
export type JobMiddleware = (job: Job, next: () => Promise<unknown>) => unknown;

/** `jobs` are those of one call. `next` checks and stores them, and gives their ids. */
export type AddMiddleware = (jobs: readonly Addition[], next: () => Promise<string[]>) => unknown;

/** `next` works the named jobs and actors, and resolves when the worker has stopped. */
export type WorkerMiddleware = (names: readonly string[], next: () => Promise<void>) => unknown;

type Layer<Subject, Result> = (subject: Subject, next: () => Promise<Result>) => unknown;

/**
 * Runs `core` inside the layers, the first outermost. Unless a layer throws, what `next` gave or threw
 * stands, so a forgotten `return` or `throw` loses no result and hides no failure.
 */
export async function through<Subject, Result>(
  layers: readonly Layer<Subject, Result>[],
  subject: Subject,
  core: () => Result | Promise<Result>,
  depth = 0,
): Promise<Result> {
  const layer = layers[depth];
  if (!layer) return core();
  let inner: Promise<Result> | undefined;
  await layer(subject, () => {
    inner = through(layers, subject, core, depth + 1);
    inner.catch(() => {}); // It is awaited below, if the layer does not do that.
    return inner;
  });
  if (!inner) throw new TypeError("a middleware has returned without calling next()");
  return inner;
}
