// The types that describe what a job takes and gives.

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Verdict<Parsed> = { readonly value: Parsed; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A Standard Schema, as those of zod, valibot and arktype are. `Raw` and `Parsed` differ if it transforms. */
export interface Schema<Raw = unknown, Parsed = Raw> {
  readonly "~standard": {
    readonly version: 1;
    readonly validate: (value: unknown) => Verdict<Parsed> | Promise<Verdict<Parsed>>;
    readonly types?: { readonly input: Raw; readonly output: Parsed } | undefined;
  };
}

type JsonValue = string | number | boolean | null | undefined | void | readonly JsonValue[] | { [key: string]: JsonValue };

/** What a `T` is after a trip through JSON. A `Date`, for one, is a string. */
export type Json<T> = unknown extends T ? T
  : T extends JsonValue ? T
  : T extends { toJSON(): infer Written } ? Written
  : T extends bigint | symbol | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | ((...all: never[]) => unknown) ? never
  : { [Key in keyof T]: Json<T[Key]> };

/** An input without a schema must reach its handler as it was sent. */
export type Plain<T> = [T] extends [Json<T>] ? T : { error: "JSON would change this input; give it a schema that parses it" };

const mostIssues = 10;

/** Such as "items.0.cents: expected a number". */
export function describeIssues(issues: readonly Issue[]): string {
  const lines = Array.from(issues, ({ message, path = [] }) => {
    const field = Array.from(path, (part) => String(typeof part === "object" ? part.key : part)).join(".");
    return field ? `${field}: ${message}` : message;
  });
  return lines.slice(0, mostIssues).join("; ") + (lines.length > mostIssues ? `; and ${lines.length - mostIssues} more` : "");
}
