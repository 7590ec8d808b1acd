// Changes: asking first, and saying what came of them.

import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { changes, type Polled } from "../data/poll";
import { useRights } from "../data/rights";
import { Store, useStore } from "../data/store";
import { counted, visible } from "../format";
import { Facts, Loaded, Problem } from "../parts/basics";
import { route } from "../route";

export interface Field {
  name: string;
  label: string;
  value?: string;
  required?: boolean;
  kind?: "lines" | "number";
}

/** Gives a sentence on what it did. */
type Run = (form: Record<string, string | undefined>) => Promise<string>;

export interface Question {
  question: string;
  consequence: string;
  facts?: Record<string, ComponentChildren>;
  fields?: Field[];
  run: Run;
}

interface Button {
  label: string;
  /** What the API calls it. A token that may not use it is not offered the button. */
  operation: string;
  danger?: boolean;
  primary?: boolean;
  disabled?: boolean;
}

type Asking = Button & { ask(stop: AbortSignal): Question | Promise<Question> };

const asking = new Store<Asking | null>(null);
const news = new Store<{ text: string; failed?: boolean } | null>(null);

// A question is about the view on which it was asked.
route.subscribe(() => asking.set(null));

function tell(text: string, failed = false): void {
  const told = { text, failed };
  news.set(told);
  setTimeout(() => news.value === told && news.set(null), failed ? 15_000 : 5000);
}

const perform = (run: Run, form = {}): Promise<void> => run(form).then(tell).finally(() => changes.set(changes.value + 1));

/** With `run` in place of `ask`, it is done at once. */
export function ActionButton(action: Asking | (Button & { run: Run })) {
  const may = useRights();
  if (!may(action.operation)) return null;
  const start = () =>
    "ask" in action ? asking.set(action) : void perform(action.run).catch((error: Error) => tell(error.message, true));
  return <button class={action.primary ? "primary" : ""} disabled={action.disabled} onClick={start}>{action.label}</button>;
}

function Input({ name, label, value, required, kind }: Field) {
  const common = { name, required, defaultValue: value, autocomplete: "off", spellcheck: false };
  return (
    <label>
      {label}
      {kind === "lines" ? <textarea {...common} rows={12} /> : kind === "number" ? <input {...common} type="number" min={0} /> : <input {...common} />}
    </label>
  );
}

function Dialog({ action }: { action: Asking }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [asked, setAsked] = useState<Polled<Question>>({});
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    const stop = new AbortController();
    Promise.resolve(action.ask(stop.signal)).then((data) => setAsked({ data }), (error: Error) => setAsked({ error }));
    return () => stop.abort();
  }, []);
  useLayoutEffect(() => dialog.current?.querySelector<HTMLElement>("input, textarea")?.focus(), [asked]);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    if (!asked.data) return;
    setState({ busy: true });
    perform(asked.data.run, Object.fromEntries(new FormData(event.target as HTMLFormElement))).then(close, (error: Error) =>
      dialog.current ? setState({ error }) : tell(error.message, true));
  }

  return (
    <dialog ref={dialog} onClose={() => asking.value === action && asking.set(null)} aria-labelledby="question">
      <form onSubmit={submit}>
        <h2 id="question">{visible(asked.data?.question ?? action.label)}</h2>
        <Loaded from={asked}>
          {({ consequence, facts, fields }) => (
            <>
              <p class="muted">{consequence}</p>
              {facts && <Facts of={facts} />}
              {fields?.map((field) => <Input key={field.name} {...field} />)}
            </>
          )}
        </Loaded>
        <Problem error={state.error} />
        <div class="tools">
          <button type="button" onClick={close}>Back</button>
          <button class={action.danger ? "danger" : "primary"} disabled={state.busy || !asked.data}>{action.label}</button>
        </div>
      </form>
    </dialog>
  );
}

export function Overlays() {
  const [action, told] = [useStore(asking), useStore(news)];
  return (
    <>
      {action && <Dialog key={action} action={action} />}
      <div role="status">{told && <p class={`toast ${told.failed ? "dead" : "succeeded"}`}>{visible(told.text)}</p>}</div>
    </>
  );
}

const mostAtOnce = 50;

/** Goes on past a refusal, so that one does not leave the rest undone. */
export async function forEach<T>(items: T[], noun: string, done: string, act: (item: T) => Promise<unknown>): Promise<string> {
  const results: PromiseSettledResult<unknown>[] = [];
  for (let first = 0; first < items.length; first += mostAtOnce)
    results.push(...(await Promise.allSettled(items.slice(first, first + mostAtOnce).map(act))));
  const refused = results.filter((result) => result.status === "rejected");
  const summary = `${done} ${counted(items.length - refused.length, noun)}.`;
  if (!refused[0]) return summary;
  const reason = refused[0].reason as Error;
  throw items.length === 1 ? reason : new Error(`${summary} ${refused.length} failed: ${reason.message}`);
}

/** For a change that answers with how many it found. */
export async function found(reply: Promise<{ count: number }>): Promise<void> {
  if ((await reply).count === 0) throw new Error("It is no longer there.");
}

/** A deletion that goes ahead only once the name has been typed. */
export const onceNamed = (name: string, run: () => Promise<string>): Pick<Question, "fields" | "run"> => ({
  fields: [{ name: "name", label: "Type its name to confirm" }],
  run: (form) => (form.name === name || form.name === visible(name) ? run() : Promise.reject(new Error("That is not its name."))),
});
