// Users' bytes: a body, a result, a step's value or an actor's state.

import { useMemo, useState } from "preact/hooks";
import type { Encoding } from "../data/types";
import { number, visible } from "../format";
import { Card } from "./basics";

const longestPayload = 64 * 1024;

interface Encoded {
  value: unknown;
  encoding: Encoding;
}

/** A long one is cut until the rest is asked for, since a browser takes seconds to lay out megabytes. */
export function Value({ value, encoding }: Encoded) {
  const text = useMemo(() => (encoding === "json" ? JSON.stringify(value, null, 2) : String(value)), [value]);
  const [whole, setWhole] = useState(false);
  const isCut = !whole && text.length > longestPayload;
  const shown = useMemo(() => visible(isCut ? text.slice(0, longestPayload) : text), [text, isCut]);
  return (
    <>
      {text ? <pre tabIndex={0}>{shown}</pre> : <p class="muted inset">Empty</p>}
      {isCut && (
        <footer>
          <span>The first {number(longestPayload)} of {number(text.length)} characters.</span>
          <button onClick={() => setWhole(true)}>Show all</button>
        </footer>
      )}
    </>
  );
}

export const Payload = ({ title, ...encoded }: Encoded & { title: string }) => (
  <Card title={title} tools={encoded.value !== "" && <span class="muted">{encoded.encoding}</span>}><Value {...encoded} /></Card>
);
