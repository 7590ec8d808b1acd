import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { number, visible } from "../format";

export interface Column<T> {
  title: string;
  cell(row: T): ComponentChildren;
  /** `number` is set to the right, and `wide` takes the room that is left. */
  kind?: "number" | "wide";
  /** What the node calls this order. */
  sort?: string;
}

export interface View {
  sort?: string;
  reversed: boolean;
  page: number;
}

export const pageSize = 50;

interface Props<T> {
  rows: T[];
  columns: Column<T>[];
  id(row: T): string;
  /** Unless the caller bounds the rows, the document holds only a page of them. */
  paged?: boolean;
  /** The node sorts and pages them, and `rows` is the page that `view` names. */
  remote?: { total: number; view: View; setView(view: View): void };
  /** With this rows can be selected, and it gives the buttons for those that are. */
  bulk?(selected: T[]): ComponentChildren;
}

export function Table<T>({ rows, columns, id, bulk, remote, paged = true }: Props<T>) {
  const [own, setOwn] = useState<View>({ reversed: false, page: 0 });
  const { total, view, setView } = remote ?? { total: rows.length, view: own, setView: setOwn };
  const [marked, setMarked] = useState<ReadonlySet<string>>(new Set());

  const pages = paged ? Math.ceil(total / pageSize) : 1;
  const page = Math.max(0, Math.min(view.page, pages - 1));
  const setPage = (page: number) => setView({ ...view, page });
  const shown = paged && !remote ? rows.slice(page * pageSize, (page + 1) * pageSize) : rows;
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

  function heading({ title, kind, sort }: Column<T>) {
    const active = sort !== undefined && sort === view.sort;
    const descending = (kind === "number") !== view.reversed;
    const choose = () => setView({ sort, reversed: active && !view.reversed, page: 0 });
    return (
      <th scope="col" class={kind} aria-sort={active ? (descending ? "descending" : "ascending") : undefined}>
        {remote && sort ? <button onClick={choose}>{title}</button> : title}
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
          <span>{number(page * pageSize + 1)}–{number(page * pageSize + shown.length)} of {number(total)}</span>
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
