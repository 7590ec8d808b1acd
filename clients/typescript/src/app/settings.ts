// The queue settings and schedules that code declares, as commands that are safe to repeat.

import type { Word } from "../resp.js";
import type { MapOptions } from "../tasks/children.js";
import { encode, named, optionWords, span, type Duration, type JobOptions } from "../values.js";

/** So many starts in any period of that length, such as "100/1s". */
export type Rate = `${number}/${Duration}`;

/** They hold across all workers. 0 removes a limit. */
export interface QueueSettings {
  concurrency?: number;
  rate?: Rate | 0;
  tenantConcurrency?: number;
  tenantRate?: Rate | 0;
  /** Adds are refused while this many jobs are ready. */
  maxLength?: number;
  /** How long finished jobs are kept: 1 day by default. Dead ones stay. */
  retention?: Duration;
  /** A job gains one priority in this time. */
  priorityAging?: Duration;
  dedupWindow?: Duration;
  deadLetterQueue?: string;
  eventsTopic?: string;
  shards?: number;
}

/** The defaults of each add, and the settings of the queue. */
export interface Settings extends Pick<JobOptions, "attempts" | "backoff" | "maxRun" | "ttl" | "priority" | "needs"> {
  queue?: QueueSettings;
}

export interface ScheduleOptions extends Omit<JobOptions, "at" | "name" | "actor"> {
  /** The schedule's name in the cluster. By default it is the job's. */
  name?: string;
  /** Such as "Europe/Berlin". UTC by default. */
  tz?: string;
  /** With "skip", a time adds no job while the last one is unfinished. */
  overlap?: "allow" | "skip";
  /** Which of the times that an outage has missed still fire. */
  catchup?: "none" | "last" | "all";
}

const defaultNames = ["attempts", "backoff", "maxRun", "ttl", "priority", "needs"];

/** The arguments that follow a declaration's name. Either may be left out. */
export function settingsAndHandler(second: unknown, third: unknown): [settings: object, handler: unknown] {
  // Some schemas are functions, and would pass for a handler.
  if ("~standard" in Object(second)) throw new TypeError("a schema goes in the settings, as { input: schema }");
  return typeof second === "function" ? [{}, second] : [second ?? {}, third];
}

/** The options that go with each add. It refuses what would otherwise be ignored. */
export function defaultsOf(settings: Settings, label: string): JobOptions {
  const given = Object.entries(settings).filter(([name]) => name !== "queue");
  for (const [name] of given)
    if (!defaultNames.includes(name))
      throw new TypeError(`${label} has no setting '${name}'; there are ${defaultNames.join(", ")} and queue`);
  const defaults = withDefaults({}, Object.fromEntries(given) as JobOptions);
  optionWords(defaults); // Throws for a bad duration.
  return defaults;
}

/** Of any call. The type makes this list follow the options. */
const isOption: Record<keyof (MapOptions & ScheduleOptions & JobOptions) | "step", true> = {
  ...{ delay: true, at: true, lease: true, ttl: true, maxRun: true, attempts: true, backoff: true, priority: true },
  ...{ key: true, tenant: true, needs: true, traceparent: true, actor: true },
  ...{ name: true, unique: true, dedup: true, dedupFor: true, debounce: true },
  ...{ parallel: true, failFast: true, undoable: true, step: true, tz: true, overlap: true, catchup: true },
};

/** An option that is `undefined` leaves its default. An unknown one, such as another library's, is refused. */
export function withDefaults<Options extends JobOptions>(defaults: JobOptions, options = {} as Options): Options {
  const all = { ...defaults } as Options;
  for (const name in options) {
    if (!(name in isOption)) throw new TypeError(`a job has no option '${name}'`);
    if (options[name] !== undefined) all[name] = options[name];
  }
  if (all.backoff !== undefined && all.backoff.length !== 2) throw new TypeError('a backoff is such as ["1s", "1h"]');
  return all;
}

/** The defaults that a queue can hold are set there too, for callers that do not share this code. */
export function queueCommands(name: string, { attempts, backoff, maxRun, queue }: Settings): Word[][] {
  const all = { attempts, backoffMin: span(backoff?.[0]), backoffMax: span(backoff?.[1]), maxRun: span(maxRun), ...queue };
  const dashed = Object.entries(all).map(([setting, value]) => [setting.replace(/[A-Z]/g, "-$&").toLowerCase(), value]);
  const words = named(Object.fromEntries(dashed) as Record<string, Word | undefined>);
  return words.length > 0 ? [["QCONFIG", name, ...words]] : [];
}

export function scheduleCommand(queue: string, cron: string, body: unknown, options: ScheduleOptions): Word[] {
  const { name = queue, tz, overlap, catchup, ...ofJob } = options;
  const words = named({ TZ: tz, OVERLAP: overlap, CATCHUP: catchup });
  return ["CRON", "SET", name, cron, queue, encode(body), ...words, ...optionWords(ofJob)];
}
