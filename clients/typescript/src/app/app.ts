// An application: its jobs, actors and middleware, and the worker that runs them.

import { Client, type ClientOptions } from "../client.js";
import { isOutage, MusterError } from "../errors.js";
import { call, checkHandler } from "../handlers.js";
import type { Job } from "../job.js";
import type { WorkOptions } from "../worker.js";
import { ActorType } from "./actors.js";
import { asJson } from "./codec.js";
import { JobType, type JobHandler } from "./jobs.js";
import { through, type AddMiddleware, type JobMiddleware, type WorkerMiddleware } from "./middleware.js";
import { Registry, type Queue } from "./registry.js";
import type { Json, Plain, Schema } from "./schema.js";
import { Sender } from "./sender.js";
import { settingsAndHandler, type Settings } from "./settings.js";

export interface AppWorkOptions extends Omit<WorkOptions, "match" | "actors" | "concurrency"> {
  /** How many handlers run at one time, of all jobs and actors together: 16 by default. */
  concurrency?: number;
  /** The names of the jobs and actors to work. By default all that have a handler. */
  only?: readonly string[];
  /** With false it leaves the settings and schedules alone, as a worker's token must. */
  apply?: boolean;
}

type Handle = (job: Job) => Promise<unknown>;

/** It connects when it is first used, so it may be made at the top of a module. */
export class App {
  /** @internal */
  readonly options: ClientOptions;
  readonly #sender: Sender;
  readonly #registry = new Registry();
  readonly #aroundJobs: JobMiddleware[] = [];
  readonly #aroundWorker: WorkerMiddleware[] = [];

  constructor(options: ClientOptions = {}) {
    this.options = options;
    this.#sender = new Sender(new Client(options));
  }

  /** For topics, and any other command. */
  get client(): Client {
    return this.#sender.client;
  }

  /** @internal */
  pointAt(client: Client): void {
    this.#sender.client = client;
  }

  /** Declares a job. Its name is its queue. Its types come from its schemas, its handler or the type arguments. */
  job<Input = void, Output = void>(
    name: string,
    handler?: JobHandler<Input, Output>,
  ): JobType<Plain<Input>, Json<Output>, Input, Output>;
  job<Input, Parsed, Output, Result>(
    name: string,
    settings: Settings & { input: Schema<Input, Parsed>; output: Schema<Output, Result> },
    handler?: JobHandler<Parsed, NoInfer<Output>>,
  ): JobType<Input, Result, Parsed, Output>;
  job<Input, Parsed, Output = void>(
    name: string,
    settings: Settings & { input: Schema<Input, Parsed>; output?: undefined },
    handler?: JobHandler<Parsed, Output>,
  ): JobType<Input, Json<Output>, Parsed, Output>;
  job<Output, Result, Input = void>(
    name: string,
    settings: Settings & { input?: undefined; output: Schema<Output, Result> },
    handler?: JobHandler<Input, NoInfer<Output>>,
  ): JobType<Plain<Input>, Result, Input, Output>;
  job<Input = void, Output = void>(
    name: string,
    settings: Settings & { input?: undefined; output?: undefined },
    handler?: JobHandler<Input, Output>,
  ): JobType<Plain<Input>, Json<Output>, Input, Output>;
  job(name: string, second?: unknown, third?: unknown): unknown {
    const [settings, handler] = settingsAndHandler(second, third);
    const type = new JobType<unknown, unknown>(this.#sender, this.#registry, name, settings as Settings);
    return handler === undefined ? type : type.handle(handler as JobHandler<unknown, unknown>);
  }

  /** Declares a kind of durable actor. Its name is its queue, and each key starts with `state`. */
  actor<State>(name: string, settings: Settings & { state: State }): ActorType<State> {
    return new ActorType(this.#sender, this.#registry, name, settings ?? {});
  }

  /** Runs around each handler of a job or a message. The first is outermost. */
  aroundJobs(middleware: JobMiddleware): void {
    checkHandler(middleware);
    this.#aroundJobs.push(middleware);
  }

  /** Runs around each `add`, `addMany`, `tell` and `ask`. The first is outermost. */
  aroundAdds(middleware: AddMiddleware): void {
    checkHandler(middleware);
    this.#sender.middleware.push(middleware);
  }

  /** Runs once in each worker, which takes jobs during `next`. If it throws before that, the worker does not start. */
  aroundWorker(middleware: WorkerMiddleware): void {
    checkHandler(middleware);
    this.#aroundWorker.push(middleware);
  }

  /** The names of the jobs and actors that `work` would take. It throws if there are none. */
  served(only?: readonly string[]): string[] {
    return this.#registry.served(only).map(({ name }) => name);
  }

  /** Gives the cluster the queues' settings and the schedules, as a starting worker does. */
  apply(): Promise<void> {
    return this.#apply(this.#registry.queues.values());
  }

  /** Applies the settings and schedules, and runs the handlers until `stop` aborts and the last has ended. */
  work(options: AppWorkOptions = {}): Promise<void> {
    return this.workWith(options, (job, handle) => handle(job));
  }

  /** @internal */
  async workWith(
    { only, apply = true, concurrency = 16, ...options }: AppWorkOptions,
    around: (job: Job, handle: Handle) => unknown,
  ): Promise<void> {
    const served = this.#registry.served(only);
    const { stop } = options;
    if (apply) await unlessStopped(this.#apply(only ? served : this.#registry.queues.values(), { stop }), stop);
    if (stop?.aborted) return;

    const names = served.map(({ name }) => name);
    const actors = served.filter(({ isActor }) => isActor).map(({ name }) => name);
    const handle: Handle = (job) => this.#handle(job);
    await through(this.#aroundWorker, names as readonly string[], () =>
      this.client.work(names, (job) => around(job, handle), { ...options, concurrency, actors }));
  }

  async #handle(job: Job): Promise<unknown> {
    const { run, isActor } = this.#registry.queues.get(job.queue) as Required<Queue>;
    const result = await (this.#aroundJobs.length > 0
      ? through(this.#aroundJobs, job, () => call("the handler", run, job))
      : run(job));
    // The worker already makes JSON of an actor's reply that is a string.
    return isActor && typeof result === "string" ? result : asJson(result);
  }

  /** With `patient`, it outlasts an outage as the worker does. */
  async #apply(queues: Iterable<Queue>, patient?: { stop?: AbortSignal }): Promise<void> {
    for (const { name, setUp } of queues) {
      for (let done = 0; done < setUp.length && !patient?.stop?.aborted; ) {
        try {
          await this.client.call(setUp[done] ?? [], { repeatable: true });
          done++;
        } catch (cause) {
          const isForbidden = cause instanceof MusterError && cause.code === "NOPERM";
          const advice = isForbidden ? "; allow the token QCONFIG and CRON SET, or run `muster-node apply` with one that may, and work with --no-apply" : "";
          const said = `cannot apply the settings and schedules of '${name}': ${(cause as Error).message}${advice}`;
          if (!patient || !isOutage(cause)) throw new Error(said, { cause });
          this.client.logger.warn(said);
        }
      }
    }
  }
}

/** In an outage, a command would hold up the stop for the whole of its patience. */
function unlessStopped(work: Promise<void>, stop: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const stopped = (): void => resolve();
    stop?.addEventListener("abort", stopped);
    work.finally(() => stop?.removeEventListener("abort", stopped)).then(resolve, reject);
  });
}
