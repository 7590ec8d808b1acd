// What can be done to some jobs, and to all that pass a filter.

import { get, path, send } from "../data/api";
import { countJobs, firstJobs, type Filter } from "../data/search";
import { isFinished, type Job, type Status } from "../data/types";
import { counted, number } from "../format";
import { ActionButton, forEach, found, type Question } from "./dialog";

const retrying = "Each gets fresh attempts, and a task goes on after its last finished step.";
const cancelling = "Running handlers are stopped, children are cancelled, and undos run. This cannot be taken back.";
const longestEdit = 1024 * 1024;

const post = async (route: string, body: object): Promise<number> => (await send<{ count: number }>("POST", route, body)).count;

/** Of the ways to retry, this one answers with the reason why it cannot. */
const retry = (id: string, changes = {}): Promise<void> => found(send("POST", path`/jobs/${id}/redrive`, changes));

async function changeAll(route: string, ids: string[], done: string): Promise<string> {
  const count = await post(route, { ids });
  if (count >= ids.length) return `${done} ${counted(count, "job")}.`;
  throw new Error(`${done} ${number(count)} of ${counted(ids.length, "job")}. The rest had already finished or gone.`);
}

function parsed(text: string, complaint: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${complaint}: ${(error as Error).message}`, { cause: error });
  }
}

/** How a body goes through a text area and back, with no byte changed but those that are edited. */
function editable({ body, encoding }: Job): { label: string; value: string; read(text: string): object } {
  if (encoding === "base64")
    return { label: "Body, in base64", value: body, read: (text) => ({ body: text.replace(/\s/g, ""), encoding }) };
  const checked = (body: unknown) => {
    if (encoding === "json") parsed(String(body), "The body was JSON, and this is not");
    return { body, encoding: "text" };
  };
  // A text area would turn each carriage return into a line feed.
  if (body.includes("\r"))
    return { label: "Body, as a JSON string", value: JSON.stringify(body), read: (text) => checked(parsed(text, "This is no JSON string")) };
  return { label: "Body", value: body, read: checked };
}

async function askForBody(id: string): Promise<Question> {
  const job = await get<Job>(path`/jobs/${id}`);
  if (job.body.length > longestEdit)
    throw new Error(`A body of over ${number(longestEdit)} characters cannot be edited here. Use the command line.`);
  const { label, value, read } = editable(job);
  return {
    question: "Retry with a corrected body",
    consequence: "The job keeps its id and its steps, and gets fresh attempts. Its former body is not kept.",
    fields: [
      { name: "body", label, value, kind: "lines" },
      ...(job.steps > 0 ? [{ name: "from", label: "Run again from this step (optional)" }] : []),
    ],
    async run({ body = "", from }) {
      await retry(id, { ...read(body), from: from || undefined });
      return "Retried 1 job with that body.";
    },
  };
}

/** The buttons that apply to some of these jobs. */
export function JobActions({ jobs }: { jobs: Job[] }) {
  const stuck = jobs.filter((job) => job.status === "dead" || job.status === "expired" || job.parked).map((job) => job.id);
  const live = jobs.filter((job) => !isFinished(job.status)).map((job) => job.id);
  const ended = jobs.filter((job) => isFinished(job.status)).map((job) => job.id);
  const only = jobs.length === 1 && stuck[0];
  const [, awaited] = /^signal '(.*)'/.exec(jobs[0]?.["waiting-for"] ?? "") ?? [];
  return (
    <>
      {stuck.length > 0 && (
        <ActionButton label="Retry" operation="redriveJob" primary ask={() => ({
          question: `Retry ${counted(stuck.length, "job")}?`,
          consequence: retrying,
          run: () => forEach(stuck, "job", "Retried", (id) => retry(id)),
        })} />
      )}
      {only && <ActionButton label="Edit and retry" operation="redriveJob" ask={() => askForBody(only)} />}
      {live.length > 0 && (
        <>
          <ActionButton label="Signal" operation="signalJob" ask={() => ({
            question: `Signal ${counted(live.length, "job")}`,
            consequence: "A signal is kept until the task awaits it.",
            fields: [{ name: "name", label: "Name", value: awaited, required: true }, { name: "payload", label: "Payload" }],
            run: ({ name = "", payload }) =>
              forEach(live, "job", "Signalled", (id) => send("POST", path`/jobs/${id}/signals/${name}`, { payload })),
          })} />
          <ActionButton label="Cancel" operation="cancelJobs" danger ask={() => ({
            question: `Cancel ${counted(live.length, "job")}?`,
            consequence: cancelling,
            run: () => changeAll("/jobs/cancel", live, "Cancelled"),
          })} />
        </>
      )}
      {ended.length > 0 && (
        <ActionButton label="Delete" operation="deleteJobs" danger ask={() => ({
          question: `Delete ${counted(ended.length, "finished job")}?`,
          consequence: "Bodies, results and histories are gone for good.",
          run: () => changeAll("/jobs/delete", ended, "Deleted"),
        })} />
      )}
    </>
  );
}

type Matching = Filter & { queue: string; status: Status };

/** The node passes over a job that it cannot retry, so one of those is asked for the reason. */
async function explainSkipped(filter: Matching, retried: number, expected: number): Promise<string> {
  const [skipped] = retried < expected ? await firstJobs(filter, 1) : [];
  const summary = () => `Retried ${counted(retried, "job")}.`;
  if (!skipped) return summary();
  await retry(skipped.id).then(() => retried++, (error: Error) => {
    throw new Error(`${summary()} ${number(expected - retried)} failed: ${error.message}`);
  });
  return summary();
}

async function askAboutMatching(verb: "Retry" | "Cancel", filter: Matching, stop: AbortSignal): Promise<Question> {
  const { queue, status, ...rest } = filter;
  const { count, complete } = await countJobs(filter, stop);
  if (count === 0 && complete) throw new Error("No job passes this filter now.");
  // No more jobs are changed than the question has named.
  const body = { ...rest, status: [status], count: complete ? count : undefined };
  return {
    question: `${verb} ${complete ? "" : "at least "}${counted(count, `${status} job`)}?`,
    consequence: verb === "Retry" ? retrying : cancelling,
    facts: { queue, status, ...rest, tenant: rest.tenant ?? <i>any</i> },
    run: async () => verb === "Retry"
      ? explainSkipped(filter, await post(path`/queues/${queue}/redrive`, body), count)
      : `Cancelled ${counted(await post(path`/queues/${queue}/cancel`, body), "job")}.`,
  };
}

/** Acts on all of a queue's jobs that pass the filter, not only on those that are listed. */
export function MatchingActions({ filter, disabled }: { filter: Filter; disabled?: boolean }) {
  const { queue, status, id } = filter;
  if (queue === undefined || !status || id !== undefined) return null;
  const ask = (verb: "Retry" | "Cancel") => (stop: AbortSignal) => askAboutMatching(verb, { ...filter, queue, status }, stop);
  if (status === "dead") return <ActionButton label="Retry all" operation="redriveQueue" primary disabled={disabled} ask={ask("Retry")} />;
  return isFinished(status) ? null : <ActionButton label="Cancel all" operation="cancelQueue" danger disabled={disabled} ask={ask("Cancel")} />;
}
