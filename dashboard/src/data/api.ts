import { parseReply } from "./json";
import { Store } from "./store";

/** Why the node turned the last token down, while it wants one. */
export const challenge = new Store<string | null>(null);

// Kept for this tab alone, and never put in an address.
export const token = sessionStorage.getItem("token") ?? "";

/** Loads the page afresh, so that nothing stays of what the former token saw. */
export function signIn(newToken: string): void {
  sessionStorage.setItem("token", newToken);
  location.reload();
}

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
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`v1${route}`, { method, headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error(`The node does not answer.${method === "GET" ? "" : " The change may have been made."}`);
  });
  if (response.ok) return parseReply(await response.text()) as T;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  if (response.status === 401) challenge.set(token && "That token is not known.");
  throw new Refusal(response.status, problem.detail ?? `The node answered ${response.status}.`);
}
