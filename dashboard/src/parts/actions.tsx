// Changes: asking first, and saying what came of them.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { path, send } from "../data/api";
import { changes } from "../data/poll";
import { Store, useStore } from "../data/store";
import { isFinished, type DurableActor, type Job, type Queue } from "../data/types";
import { counted, visible } from "../format";
import { Problem } from "./basics";

interface Action {
  label: string;
  /** Without one, it is done at once. */
  question?: string;
  consequence?: string;
  fields?: { name: string; label: string; value?: string; required?: boolean }[];
  danger?: boolean;
  /** Gives a sentence on what it did. */
  run(form: FormData): Promise<string>;
}

const asking = new Store<Action | null>(null);
const news = new Store<{ text: string; failed?: boolean } | null>(null);

function tell(text: string, failed = false): void {
  const told = { text, failed };
  news.set(told);
  setTimeout(() => news.value === told && news.set(null), failed ? 15_000 : 5000);
}

const perform = (action: Action, form = new FormData()): Promise<void> =>
  action.run(form).then(tell).finally(() => changes.set(changes.value + 1));

export function ActionButton(action: Action & { primary?: boolean }) {
  const start = () =>
    action.question ? asking.set(action) : void perform(action).catch((error: Error) => tell(error.message, true));
  return <button class={action.primary ? "primary" : ""} onClick={start}>{action.label}</button>;
}

function Question({ action }: { action: Action }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();

  function submit(event: SubmitEvent) {
    event.preventDefault();
    setState({ busy: true });
    perform(action, new FormData(event.target as HTMLFormElement)).then(close, (error: Error) =>
      dialog.current ? setState({ error }) : tell(error.message, true));
  }

  return (
    <dialog ref={dialog} onClose={() => asking.set(null)} aria-labelledby="question">
      <form onSubmit={submit}>
        <h2 id="question">{visible(action.question ?? "")}</h2>
        <p>{action.consequence}</p>
        {action.fields?.map(({ name, label, value, required }) => (
          <label>{label}<input name={name} defaultValue={value} required={required} autocomplete="off" /></label>
        ))}
        <Problem error={state.error} />
        <div class="tools">
          <button type="button" onClick={close}>Back</button>
          <button class={action.danger ? "danger" : "primary"} disabled={state.busy}>{action.label}</button>
        </div>
      </form>
    </dialog>
  );
}

export function Overlays() {
  const [action, told] = [useStore(asking), useStore(news)];
  return (
    <>
      {action && <Question action={action} />}
      <div role="status">{told && <p class={`toast ${told.failed ? "dead" : "succeeded"}`}>{visible(told.text)}</p>}</div>
    </>
  );
}

export async function change(route: string, body: object, done: string): Promise<string> {
  const { count } = await send<{ count: number }>("POST", route, body);
  return `${done} ${counted(count, "job")}.`;
}

/** Goes on past a refusal, so that one does not leave the rest undone. */
async function forEach<T>(items: T[], noun: string, done: string, act: (item: T) => Promise<unknown>): Promise<string> {
  const results = await Promise.allSettled(items.map(act));
  const refused = results.filter((result) => result.status === "rejected");
  const summary = `${done} ${counted(items.length - refused.length, noun)}.`;
  if (refused[0]) throw new Error(`${summary} ${refused.length} failed: ${(refused[0].reason as Error).message}`);
  return summary;
}

export const retrying = "They get fresh attempts, and a task goes on after its last finished step.";
export const cancelling = "Running handlers are stopped, children are cancelled, and undos run. This cannot be taken back.";

/** The buttons that apply to some of these jobs. */
export function JobActions({ jobs }: { jobs: Job[] }) {
  const stuck = jobs.filter((job) => job.status === "dead" || job.parked).map((job) => job.id);
  const live = jobs.filter((job) => !isFinished(job.status)).map((job) => job.id);
  const ended = jobs.filter((job) => isFinished(job.status)).map((job) => job.id);
  const [, awaited] = /^signal '(.*)'/.exec(jobs[0]?.["waiting-for"] ?? "") ?? [];
  const signal = (form: FormData) =>
    forEach(live, "job", "Signalled", (id) =>
      send("POST", path`/jobs/${id}/signals/${form.get("name") as string}`, { payload: form.get("payload") }));
  return (
    <>
      {stuck.length > 0 && (
        <ActionButton label="Retry" primary question={`Retry ${counted(stuck.length, "job")}?`} consequence={retrying}
          run={() => change("/jobs/redrive", { ids: stuck }, "Retried")} />
      )}
      {live.length > 0 && (
        <>
          <ActionButton label="Signal" question={`Signal ${counted(live.length, "job")}`} run={signal}
            consequence="A signal is kept until the task awaits it."
            fields={[{ name: "name", label: "Name", value: awaited, required: true }, { name: "payload", label: "Payload" }]} />
          <ActionButton label="Cancel" danger question={`Cancel ${counted(live.length, "job")}?`} consequence={cancelling}
            run={() => change("/jobs/cancel", { ids: live }, "Cancelled")} />
        </>
      )}
      {ended.length > 0 && (
        <ActionButton label="Delete" danger question={`Delete ${counted(ended.length, "finished job")}?`}
          consequence="Bodies, results and histories are gone for good."
          run={() => change("/jobs/delete", { ids: ended }, "Deleted")} />
      )}
    </>
  );
}

export function ActorActions({ actors }: { actors: DurableActor[] }) {
  async function remove(actor: DurableActor) {
    if (actor["key-base64"]) throw new Error("A browser cannot ask for a key that is not UTF-8. Use the command line.");
    await send("DELETE", path`/queues/${actor.queue}/actors/${actor.key}`);
  }
  return (
    <ActionButton label="Delete" danger question={`Delete ${counted(actors.length, "actor")}?`}
      consequence="States and timers are gone for good. Messages stay in the mailbox, and are handled without that state."
      run={() => forEach(actors, "actor", "Deleted", remove)} />
  );
}

export function QueueActions({ queues }: { queues: Queue[] }) {
  const flowing = queues.filter(({ pause }) => pause === "none" || pause === "in");
  const paused = queues.filter(({ pause }) => pause !== "none");
  const pause = ({ name }: Queue, pause: Queue["pause"]) => send("PUT", path`/queues/${name}/pause`, { pause });
  return (
    <>
      {flowing.length > 0 && (
        <ActionButton label="Pause" question={`Pause ${counted(flowing.length, "queue")}?`}
          consequence="Workers are given no more jobs. Running jobs go on, and new ones can still be added."
          run={() => forEach(flowing, "queue", "Paused", (queue) => pause(queue, queue.pause === "in" ? "all" : "out"))} />
      )}
      {paused.length > 0 && (
        <ActionButton label="Resume" run={() => forEach(paused, "queue", "Resumed", (queue) => pause(queue, "none"))} />
      )}
    </>
  );
}
