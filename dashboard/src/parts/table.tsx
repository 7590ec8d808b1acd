import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { number, visible } from "../format";

export interface Column<T> {
  title: string;
  cell(row: T): ComponentChildren;
  /** `number` is set to the right, and `wide` takes the room that is left. */
  kind?: "number" | "wide";
  order?(a: T, b: T): number;
}

interface Props<T> {
  rows: T[];
  columns: Column<T>[];
  id(row: T): string;
  /** Unless the caller bounds the rows, the document holds only a page of them. */
  paged?: boolean;
  /** With this rows can be selected, and it gives the buttons for those that are. */
  bulk?(selected: T[]): ComponentChildren;
}

export function Table<T>({ rows, columns, id, bulk, paged = true }: Props<T>) {
  const pageSize = paged ? 50 : Math.max(1, rows.length);
  const [sort, setSort] = useState<{ title: string; reversed: boolean }>();
  const [wanted, setPage] = useState(0);
  const [marked, setMarked] = useState<ReadonlySet<string>>(new Set());

  const sorted = useMemo(() => {
    const order = columns.find((column) => column.title === sort?.title)?.order;
    return order ? rows.toSorted((a, b) => (sort?.reversed ? order(b, a) : order(a, b))) : rows;
  }, [rows, sort]);
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.max(0, Math.min(wanted, pages - 1));
  const shown = sorted.slice(page * pageSize, (page + 1) * pageSize);
  const selected = marked.size > 0 ? rows.filter((row) => marked.has(id(row))) : [];

  function checkbox(label: string, covered: T[]) {
    const checked = covered.every((row) => marked.has(id(row)));
    const toggle = () => {
      const next = new Set(marked);
      for (const row of covered) next[checked ? "delete" : "add"](id(row));
      setMarked(next);
    };
    return <input type="checkbox" aria-label={label} checked={checked} onChange={toggle} />;
  }

  function heading({ title, kind, order }: Column<T>) {
    const active = sort?.title === title;
    const descending = (kind === "number") !== sort?.reversed;
    const choose = () => {
      setSort({ title, reversed: active && !sort.reversed });
      setPage(0);
    };
    return (
      <th scope="col" class={kind} aria-sort={active ? (descending ? "descending" : "ascending") : undefined}>
        {order ? <button onClick={choose}>{title}</button> : title}
      </th>
    );
  }

  return (
    <>
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {bulk && <th class="check">{checkbox("Select this page", shown)}</th>}
              {columns.map(heading)}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={id(row)}>
                {bulk && <td class="check">{checkbox(`Select ${visible(id(row))}`, [row])}</td>}
                {columns.map((column) => <td class={column.kind}>{column.cell(row)}</td>)}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pages > 1 && (
        <footer>
          <span>{number(page * pageSize + 1)}–{number(page * pageSize + shown.length)} of {number(rows.length)}</span>
          <button disabled={page === 0} onClick={() => setPage(page - 1)}>Previous</button>
          <button disabled={page === pages - 1} onClick={() => setPage(page + 1)}>Next</button>
        </footer>
      )}
      {bulk && selected.length > 0 && (
        <div class="bulk" role="group" aria-label="Selection">
          <b>{number(selected.length)} selected</b>
          {bulk(selected)}
          <button class="quiet" onClick={() => setMarked(new Set())}>Clear</button>
        </div>
      )}
    </>
  );
}
