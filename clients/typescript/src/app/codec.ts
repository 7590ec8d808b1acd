// How the input and the result of one job or message cross the wire.
//
// Both travel as JSON, before any transform of their schemas. The sender checks the very value that
// the receiver will parse, so what JSON would spoil is refused before it is stored.

import { types } from "node:util";
import { parseExactly } from "../activation.js";
import type { Payload } from "../values.js";
import { Invalid } from "./errors.js";
import { describeIssues, type Schema, type Verdict } from "./schema.js";

export interface Schemas {
  input?: Schema;
  output?: Schema;
}

/** The client sends strings and bytes as they are, and makes JSON of the rest. */
export const asJson = (value: unknown): unknown =>
  typeof value === "string" || types.isUint8Array(value) ? JSON.stringify(value) : lossless(value);

/** Past this, a value is left to JSON.stringify, as a cycle is. */
const deepest = 100;

/** Throws for what JSON would drop in silence. */
function lossless(value: unknown, outer: object[] = []): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Invalid(`JSON cannot hold the number ${value}`);
  if (typeof value !== "object" || value === null || "toJSON" in value) return value;
  if (types.isMap(value) || types.isSet(value))
    throw new Invalid(`JSON cannot hold a ${types.isMap(value) ? "Map" : "Set"}; make it an array or an object`);
  if (outer.length >= deepest || outer.includes(value) || ArrayBuffer.isView(value)) return value;
  outer.push(value);
  for (const part of Array.isArray(value) ? value : Object.values(value)) lossless(part, outer);
  outer.pop();
  return value;
}

/** Spares the common case, a schema that answers at once, its promise. */
const andThen = <A, B>(value: A | Promise<A>, next: (value: A) => B): B | Promise<B> =>
  types.isPromise(value) ? (value as Promise<A>).then(next) : next(value as A);

export class Codec {
  readonly #schemas: Schemas;

  /** With `message`, a body is `{"MESSAGE": input}`. */
  constructor(readonly queue: string, schemas: Schemas, readonly message?: string) {
    this.#schemas = schemas;
    for (const part of ["input", "output"] as const)
      if (schemas[part] !== undefined && typeof schemas[part]?.["~standard"]?.validate !== "function")
        throw new TypeError(`the ${part} of ${this.label} must be a Standard Schema, such as zod's`);
  }

  get label(): string {
    return this.message === undefined ? `job '${this.queue}'` : `message '${this.message}' of '${this.queue}'`;
  }

  /** Throws or rejects if the handler would refuse that input. */
  check(input: unknown): unknown {
    return this.#check("input", this.#sent(input));
  }

  body(input: unknown): unknown {
    return this.message === undefined ? asJson(input) : { [this.message]: lossless(this.#sent(input)) };
  }

  /** For calls inside a handler, which must not yield. An asynchronous schema is left to the receiver. */
  checkedBody(input: unknown): unknown {
    const pending = this.check(input);
    if (types.isPromise(pending)) pending.catch(() => {});
    return this.body(input);
  }

  /** Gives `handler` the parsed input, and checks what it returns. */
  run(received: unknown, handler: (input: unknown) => unknown): unknown {
    const result = andThen(this.#parse("input", received), handler);
    if (!this.#schemas.output) return result;
    return Promise.resolve(result).then((made) => andThen(this.#check("output", made), () => made));
  }

  result(stored: Payload): unknown {
    return this.#parse("output", readJson(stored, `the output of ${this.label}`));
  }

  /** A message without members is `{}`, as in C++. */
  #sent(input: unknown): unknown {
    return input === undefined && this.message !== undefined ? {} : input;
  }

  #check(part: keyof Schemas, value: unknown): unknown {
    if (!this.#schemas[part]) return undefined;
    const json = JSON.stringify(value) as string | undefined;
    return this.#parse(part, json === undefined ? undefined : JSON.parse(json));
  }

  #parse(part: keyof Schemas, value: unknown): unknown {
    const schema = this.#schemas[part];
    if (!schema) return value;
    return andThen(schema["~standard"].validate(value), (verdict: Verdict<unknown>) => {
      if (verdict.issues) throw new Invalid(`the ${part} of ${this.label} is invalid: ${describeIssues(verdict.issues)}`);
      return verdict.value;
    });
  }
}

/** Nothing at all is `undefined`. */
export function readJson(payload: Payload, what: string): unknown {
  try {
    return payload.bytes.length > 0 ? parseExactly(payload.text) : undefined;
  } catch (error) {
    throw new Invalid(`${what} ${error instanceof RangeError ? "cannot be read" : "is not JSON"}: ${(error as Error).message}`);
  }
}
