import { Store } from "./store";

/** Why the node turned the last token down, while it wants one. */
export const challenge = new Store<string | null>(null);

// Kept for this tab alone, and never put in an address.
export const token = new Store(sessionStorage.getItem("token") ?? "");
token.subscribe(() => sessionStorage.setItem("token", token.value));

class Refusal extends Error {
  constructor(readonly status: number, detail: string) {
    super(detail);
  }
}

/** A tag for paths, which escapes each name in them. */
export const path = (parts: TemplateStringsArray, ...names: string[]): string =>
  String.raw(parts, ...names.map(encodeURIComponent));

export type Query = Record<string, string | number | null | undefined>;

export function queryString(query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
  return text && `?${text}`;
}

export function get<T>(route: string, query: Query = {}, stop?: AbortSignal): Promise<T> {
  const timeout = AbortSignal.timeout(30_000);
  return request("GET", route + queryString(query), undefined, stop ? AbortSignal.any([stop, timeout]) : timeout);
}

/** Null if the node has no such thing. */
export async function orNull<T>(reply: Promise<T>): Promise<T | null> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  }
}

/** A change has no time limit: one in bulk takes as long as it takes. */
export const send = <T>(method: string, route: string, body?: object): Promise<T> => request(method, route, body);

async function request<T>(method: string, route: string, body?: object, signal?: AbortSignal): Promise<T> {
  if (/\/\.\.?(\/|$)/.test(route)) throw new Error('A browser cannot ask for the names "." and "..". Use the command line.');
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  const sent = token.value;
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await fetch(`v1${route}`, { method, headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error(`The node does not answer.${method === "GET" ? "" : " The change may have been made."}`);
  });
  // Only a single job or actor comes with payloads, and a reviver is slow on a long list.
  const hasPayloads = /^\/(jobs|queues\/[^/]*\/actors)\//.test(route);
  if (response.ok) return JSON.parse(await response.text(), hasPayloads ? exactly : undefined) as T;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  if (response.status === 401 && sent === token.value) challenge.set(sent && "That token is not known.");
  throw new Refusal(response.status, problem.detail ?? `The node answered ${response.status}.`);
}

const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };

/** An order number in a body must not be rounded on its way to the screen. */
function exactly(key: string, value: unknown, context?: { source?: string }): unknown {
  const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && key !== "ctime";
  return rounded && rawJSON && context?.source ? rawJSON(context.source) : value;
}
