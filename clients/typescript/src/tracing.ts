// Traces with OpenTelemetry, if the program has its API installed. Without it, each of these only passes through.

import type { Grant } from "./grant.js";

// As much of @opentelemetry/api as is used, since it is optional.

type Context = object;

interface SpanContext {
  traceId: string;
  spanId: string;
  traceFlags: number;
  isRemote?: boolean;
}

interface Span {
  recordException(error: Error | string): void;
  setStatus(status: { code: number; message: string }): void;
  end(): void;
}

interface Api {
  ROOT_CONTEXT: Context;
  SpanKind: { CONSUMER: number };
  SpanStatusCode: { ERROR: number };
  context: { active(): Context; with<T>(context: Context, run: () => T): T };
  trace: {
    getTracer(name: string): { startSpan(name: string, options: object, parent: Context): Span };
    getSpanContext(context: Context): SpanContext | undefined;
    isSpanContextValid(span: SpanContext): boolean;
    setSpan(context: Context, span: Span): Context;
    setSpanContext(context: Context, span: SpanContext): Context;
  };
}

function load(): Api | undefined {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- bundlers too take this for optional
    return require("@opentelemetry/api") as Api;
  } catch {
    return undefined;
  }
}

const api = load();

/** That of the caller's span. */
export function currentTraceparent(): string | undefined {
  const span = api?.trace.getSpanContext(api.context.active());
  if (!span || !api?.trace.isSpanContextValid(span)) return undefined;
  return `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, "0")}`;
}

/** A span that has begun. */
export class Traced {
  readonly #api: Api;
  readonly #context: Context;
  #span?: Span;

  constructor(api: Api, name: string, options: object, parent: Context) {
    this.#api = api;
    this.#span = api.trace.getTracer("muster").startSpan(name, options, parent);
    this.#context = api.trace.setSpan(parent, this.#span);
  }

  /** Makes it the current span while `run` runs. */
  within<T>(run: () => T): T {
    return this.#api.context.with(this.#context, run);
  }

  fail(error: unknown, message: string): void {
    this.#span?.recordException(error instanceof Error ? error : message);
    this.#span?.setStatus({ code: this.#api.SpanStatusCode.ERROR, message });
  }

  end(): void {
    this.#span?.end();
    this.#span = undefined;
  }
}

export function traceAttempt({ queue, id, attempt, traceparent = "" }: Grant): Traced | undefined {
  if (!api) return undefined;
  const [, traceId, spanId, flags] = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})/.exec(traceparent) ?? [];
  const remote = traceId && spanId && flags && { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true };
  const attributes = {
    "messaging.system": "muster",
    "messaging.operation.type": "process",
    "messaging.destination.name": queue,
    "messaging.message.id": id,
    "muster.attempt": attempt,
  };
  const parent = remote ? api.trace.setSpanContext(api.ROOT_CONTEXT, remote) : api.ROOT_CONTEXT;
  return new Traced(api, `process ${queue}`, { kind: api.SpanKind.CONSUMER, attributes }, parent);
}

/** A child of the current span. */
export const traceStep = (name: string): Traced | undefined => api && new Traced(api, `step ${name}`, {}, api.context.active());
