// The values of steps and checkpoints. They are stored as JSON, and what that would spoil is refused.

/** Says what a value holds that cannot be stored, such as "a BigInt at .users[2]". */
export class Unstorable extends Error {
  path = "";

  override toString(): string {
    return this.path ? `${this.message} at ${this.path}` : this.message;
  }
}

const largestValue = 16 << 20;

// `Promise.all` of calls that return nothing gives an array of `undefined`, which JSON would turn
// into nulls. Those are written with a tab after them: other readers skip it, and no writer puts
// one there. Meanwhile a lone surrogate stands in for them, since JSON.stringify escapes it.
const hole = { written: "null\t", standIn: "\udfffundefined", quoted: '"\\udfffundefined"' };

/** Throws `Unstorable` unless `fromStored` would give the value back. */
export function toStored(value: unknown): string {
  if (value === undefined) return "";
  const json = check(value, [])
    ? JSON.stringify(value, markHoles).replaceAll(hole.quoted, hole.written)
    : JSON.stringify(value);
  if (json.length > largestValue / 3 && Buffer.byteLength(json) > largestValue)
    throw new Unstorable("more than 16 MiB");
  return json;
}

export function fromStored(json: string): unknown {
  if (json === "") return undefined;
  if (!json.includes(hole.written)) return JSON.parse(json);
  return withHoles(JSON.parse(json.replace(/null\t(?=[,\]])/g, () => hole.quoted)));
}

function withHoles(value: unknown): unknown {
  if (value === hole.standIn) return undefined;
  if (typeof value !== "object" || value === null) return value;
  for (const [key, part] of Object.entries(value)) (value as Record<string, unknown>)[key] = withHoles(part);
  return value;
}

/** Throws for what JSON would change. `outer` has the objects that `value` is inside. Says whether it has holes. */
function check(value: unknown, outer: object[]): boolean {
  if (typeof value === "bigint") throw new Unstorable("a BigInt");
  if (typeof value === "function" || typeof value === "symbol") throw new Unstorable(`a ${typeof value}`);
  if (typeof value === "number" && !Number.isFinite(value)) throw new Unstorable(`the number ${value}`);
  if (typeof value !== "object" || value === null) return false;
  if (outer.includes(value)) throw new Unstorable("a cycle");

  const isArray = Array.isArray(value);
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (!isArray && prototype && Object.getPrototypeOf(prototype))
    throw new Unstorable(`an instance of ${value.constructor?.name || "a class"}`);

  let hasHoles = false;
  outer.push(value);
  for (const [key, part] of isArray ? value.entries() : Object.entries(value)) {
    try {
      hasHoles = check(part, outer) || hasHoles || (isArray && part === undefined);
    } catch (error) {
      if (error instanceof Unstorable) error.path = (isArray ? `[${key}]` : `.${key}`) + error.path;
      throw error;
    }
  }
  outer.pop();
  return hasHoles;
}

function markHoles(this: unknown, _: string, part: unknown): unknown {
  return part === undefined && Array.isArray(this) ? hole.standIn : part;
}
