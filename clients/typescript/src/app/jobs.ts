// A kind of job: declared once, and called from anywhere.

import { types } from "node:util";
import { StepFailed } from "../errors.js";
import { checkHandler } from "../handlers.js";
import type { Job } from "../job.js";
import type { ChildOptions, MapOptions } from "../tasks/children.js";
import type { Child, JobOptions } from "../values.js";
import { Codec, readJson, type Schemas } from "./codec.js";
import { JobFailed } from "./errors.js";
import { JobHandle } from "./handle.js";
import type { Queue, Registry } from "./registry.js";
import type { Sender } from "./sender.js";
import { defaultsOf, queueCommands, scheduleCommand, withDefaults, type ScheduleOptions, type Settings } from "./settings.js";

export type JobHandler<Input, Output, Context = Job> = (input: Input, job: Context) => Output | PromiseLike<Output>;

/**
 * Callers send an `Input` and get a `Result`. The handler is given a `Parsed` and returns an `Output`.
 * No method is called `then`, which would make this a thenable.
 */
export class JobType<Input = void, Result = void, Parsed = Input, Output = Result> {
  readonly #sender: Sender;
  readonly #registry: Registry;
  readonly #codec: Codec;
  readonly #defaults: JobOptions;
  readonly #queue: Queue;

  /** @internal */
  constructor(sender: Sender, registry: Registry, readonly name: string, { input, output, ...settings }: Settings & Schemas) {
    this.#sender = sender;
    this.#registry = registry;
    this.#codec = new Codec(name, { input, output });
    this.#defaults = defaultsOf(settings, this.#codec.label);
    this.#queue = registry.addQueue(name, false, queueCommands(name, settings));
  }

  /** Gives its handler to a job that was declared without one. */
  handle(handler: JobHandler<Parsed, Output>): this {
    checkHandler(handler);
    const codec = this.#codec;
    if (this.#queue.run) throw new Error(`${codec.label} already has a handler`);
    const what = `the input of ${codec.label}`;
    this.#queue.run = (job) => codec.run(readJson(job.body, what), (input) => handler(input as Parsed, job));
    return this;
  }

  /** Resolves once the job is stored. */
  async add(input: Input, options?: JobOptions): Promise<JobHandle<Result>> {
    return this.get(await this.#sender.add(this.#codec, input, this.#with(options)));
  }

  /** Adds them in order, in batches. If one input is invalid, it adds none. */
  async addMany(
    inputs: Iterable<Input>,
    options?: JobOptions | ((input: Input, index: number) => JobOptions),
  ): Promise<JobHandle<Result>[]> {
    const shared = typeof options === "function" ? undefined : this.#with(options);
    const items = listOf(inputs).map((input, index) => ({
      input,
      options: typeof options === "function" ? this.#with(options(input, index)) : (shared as JobOptions),
    }));
    return (await this.#sender.addMany(this.#codec, items)).map((id) => this.get(id));
  }

  /** The handle for an id that was kept. It sends nothing. */
  get(id: string): JobHandle<Result> {
    return new JobHandle(this.#sender.client, this.#codec, id);
  }

  /** The job that was added with that `name`, for as long as it is kept. */
  async find(name: string): Promise<JobHandle<Result> | null> {
    const id = await this.#sender.client.find(this.name, name);
    return id === null ? null : this.get(id);
  }

  /** Adds one at each time of a cron expression, from when a worker starts. */
  schedule(cron: string, input: Input, options: ScheduleOptions = {}): this {
    const command = scheduleCommand(this.name, cron, this.#codec.checkedBody(input), this.#with(options));
    this.#registry.addSchedule(this.#queue, options.name ?? this.name, command);
    return this;
  }

  // The rest are for handlers. None is `async`, since a task must see who awaits the promises of its job.

  /** Runs one as a child, and gives its result. The task waits without a worker. It throws `JobFailed`. */
  call(job: Job, step: string, input: Input, options?: Omit<MapOptions, "parallel">): Promise<Result> {
    const ended = job.map(step, this.name, [this.#codec.checkedBody(input)], this.#with(options));
    return ended.then(([child]) => this.#resultOf(step, child as Child) as Result);
  }

  /** The same for each input, with the results in the inputs' order. */
  map(job: Job, step: string, inputs: Iterable<Input>, options?: MapOptions): Promise<Result[]> {
    const bodies = listOf(inputs).map((input) => this.#codec.checkedBody(input));
    return job.map(step, this.name, bodies, this.#with(options)).then((children) => {
      // With failFast, the child that died says more than those that were cancelled for it.
      const dead = children.find(({ status }) => status === "dead");
      const results = (dead ? [dead] : children).map((child) => this.#resultOf(step, child) as Result);
      return results.some(types.isPromise) ? Promise.all(results) : results;
    });
  }

  /** Starts a child, and gives its id. */
  spawn(job: Job, step: string, input: Input, options?: ChildOptions): Promise<string> {
    return job.spawn(step, this.name, this.#codec.checkedBody(input), this.#with(options));
  }

  /** Adds one if `job` dies, expires or is cancelled. */
  undo(job: Job, step: string, input: Input, options?: JobOptions): Promise<void> {
    return job.undo(step, this.name, this.#codec.checkedBody(input), this.#with(options));
  }

  /** Adds one together with the success of `job`, or not at all. */
  followUp(job: Job, input: Input, options?: JobOptions): void {
    job.followUp(this.name, this.#codec.checkedBody(input), this.#with(options));
  }

  #with<Options extends JobOptions>(options: Options | undefined): Options {
    return withDefaults(this.#defaults, options);
  }

  #resultOf(step: string, child: Child): unknown {
    if (child.status === "succeeded") return this.#codec.result(child.result);
    // With that cause, the task is dead at once if this leaves its handler, and a redrive repeats a lone child.
    throw new JobFailed(child.id, child.status, child.error, { cause: new StepFailed(step, `${this.#codec.label} has failed`) });
  }
}

function listOf<T>(inputs: Iterable<T>): T[] {
  if (typeof inputs === "string") throw new TypeError("that would add a job for each character; give it an array");
  return [...inputs];
}
