// Follows one of a job's streams. It asks with long polls, since an EventSource cannot send a token.

import { useEffect, useRef, useState } from "preact/hooks";
import { get, path } from "./api";
import type { StreamPage } from "./types";

const mostItems = 1000;
const mostCharacters = 256 * 1024;
const longestItem = 16 * 1024;
const pageSize = 200;

export interface Followed {
  /** The latest items, as text. */
  items: string[];
  /** The index after the last of them. */
  next: number;
  error?: Error;
}

function asText({ item, encoding }: StreamPage["items"][number]): string {
  const text = encoding === "base64" ? `base64: ${item}` : item;
  return text.length > longestItem ? `${text.slice(0, longestItem)}…` : text;
}

function latest(items: string[]): string[] {
  let characters = 0;
  const tooOld = items.findLastIndex((item) => (characters += item.length) > mostCharacters);
  return items.slice(Math.max(tooOld + 1, items.length - mostItems));
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** `length` is that of the stream, and `finished` is the job's, as they were last polled. */
export function useFollow(id: string, stream: string, length: number, finished: boolean): Followed {
  const [followed, setFollowed] = useState<Followed>({ items: [], next: 0 });
  const known = useRef(length);
  known.current = length;
  const next = useRef(0);

  async function follow(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      // A browser has six connections for all of its tabs, so a hidden one holds none.
      if (document.hidden) {
        await pause(500);
        continue;
      }
      const from = Math.max(next.current, known.current - mostItems);
      try {
        const page = await get<StreamPage>(path`/jobs/${id}/streams/${stream}`, { from, count: pageSize, timeout: 10_000 }, stop);
        if (stop.aborted) return;
        const hasGap = page.next - page.items.length > next.current;
        next.current = page.next;
        setFollowed(({ items }) => ({ items: latest([...(hasGap ? [] : items), ...page.items.map(asText)]), next: page.next }));
        if (page.ended) return;
        if (page.items.length < pageSize) await pause(100);
      } catch (error) {
        if (stop.aborted) return;
        setFollowed((before) => ({ ...before, error: error as Error }));
        await pause(2000);
      }
    }
  }

  // A stream that has ended goes on if its job is retried.
  useEffect(() => {
    const stop = new AbortController();
    void follow(stop.signal);
    return () => stop.abort();
  }, [finished, finished && length]);
  return followed;
}
