export { Client, type ClientOptions } from "./client.js";
export { Fatal, Interrupted, MusterError, RetryAfter, Unavailable, Unknown } from "./errors.js";
export type { Handler, Job } from "./job.js";
export type { Reply, Word } from "./resp.js";
export type { ConsumeOptions, TopicRecord } from "./topics.js";
export { Payload, type Child, type Duration, type JobOptions, type Outcome } from "./values.js";
export type { WorkOptions } from "./worker.js";
