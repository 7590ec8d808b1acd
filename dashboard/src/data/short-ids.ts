// Lists show a part of each id, which the node cannot look up. So those that were shown are kept.

const mostKept = 10_000;
const shown = new Map<string, string>();

/** The random part: ids begin alike, and end alike. */
export function shorten(id: string): string {
  const short = id.slice(11, 22);
  shown.set(short, id);
  if (shown.size > mostKept) shown.delete(shown.keys().next().value as string);
  return short;
}

export const wholeId = (short: string): string | undefined => shown.get(short);
export const isShortId = (text: string): boolean => /^[0-9a-zA-Z]{11}$/.test(text);
