// Users' bytes: a body, a result, a step's value or an actor's state.

import { useMemo, useState } from "preact/hooks";
import { indented } from "../data/json";
import type { Encoding } from "../data/types";
import { number, visible } from "../format";
import { Card } from "./basics";

const longestPayload = 64 * 1024;

interface Encoded {
  value: string;
  encoding: Encoding;
}

const canIndent = ({ value, encoding }: Encoded): boolean => encoding === "json" && value.length <= longestPayload;

/** A long one is cut until the rest is asked for, since a browser takes seconds to lay out megabytes. */
export function Value({ value, encoding, asStored }: Encoded & { asStored?: boolean }) {
  const text = useMemo(() => (canIndent({ value, encoding }) && !asStored ? indented(value) : value), [value, asStored]);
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

export function Payload({ title, ...encoded }: Encoded & { title: string }) {
  const [asStored, setAsStored] = useState(false);
  const tools = encoded.value !== "" && (
    <>
      {canIndent(encoded) && <button class={asStored ? "" : "quiet"} aria-pressed={asStored} onClick={() => setAsStored(!asStored)}>As stored</button>}
      <span class="muted">{encoded.encoding}</span>
    </>
  );
  return <Card title={title} tools={tools}><Value {...encoded} asStored={asStored} /></Card>;
}
