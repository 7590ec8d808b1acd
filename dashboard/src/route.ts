// The address after the # says all that is shown, so any view can be linked to.

import { queryString, type Query } from "./data/api";
import { Store } from "./data/store";

export interface Route {
  page: string;
  query: Record<string, string | undefined>;
}

function current(): Route {
  const [, page = "", query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export const link = (page: string, query: Query = {}): string => `#/${page}${queryString(query)}`;

/** Changes the view without a step in the browser's history, as typing in a filter should. */
export function adjust({ page, query }: Route, changes: Query): void {
  history.replaceState(null, "", link(page, { ...query, ...changes }));
  route.set(current());
}

export function go(page: string, query?: Query): void {
  location.hash = link(page, query);
}
