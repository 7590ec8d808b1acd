// What can be done to queues, and to their tenants and actors.

import { get, path, send } from "../data/api";
import { statuses, type DurableActor, type Queue, type Tenant } from "../data/types";
import { counted, number } from "../format";
import { go } from "../route";
import { ActionButton, forEach, found, onceNamed, type Question } from "./dialog";

export function QueueActions({ queues }: { queues: Queue[] }) {
  const flowing = queues.filter(({ pause }) => pause === "none" || pause === "in");
  const paused = queues.filter(({ pause }) => pause !== "none");
  const pause = ({ name }: Queue, pause: Queue["pause"]) => send("PUT", path`/queues/${name}/pause`, { pause });
  return (
    <>
      {flowing.length > 0 && (
        <ActionButton label="Pause" operation="pauseQueue" ask={() => ({
          question: `Pause ${counted(flowing.length, "queue")}?`,
          consequence: "Workers are given no more jobs. Running jobs go on, and new ones can still be added.",
          run: () => forEach(flowing, "queue", "Paused", (queue) => pause(queue, queue.pause === "in" ? "all" : "out")),
        })} />
      )}
      {paused.length > 0 && (
        <ActionButton label="Resume" operation="pauseQueue" run={() => forEach(paused, "queue", "Resumed", (queue) => pause(queue, "none"))} />
      )}
    </>
  );
}

async function askToDelete(name: string): Promise<Question> {
  const queue = await get<Queue>(path`/queues/${name}`);
  const jobs = statuses.filter((status) => queue[status] > 0).map((status) => `${number(queue[status])} ${status}`);
  return {
    question: `Delete the queue “${name}”?`,
    consequence: "Its jobs, actors, settings and tenants' limits are gone for good. Whatever still adds jobs to it makes it again.",
    facts: { jobs: jobs.join(", ") || "none", actors: queue.actors && number(queue.actors) },
    ...onceNamed(name, async () => {
      const asked = location.hash;
      await found(send("DELETE", path`/queues/${name}`));
      if (location.hash === asked) go("queues");
      return `Deleted the queue “${name}”.`;
    }),
  };
}

export const DeleteQueue = ({ name }: { name: string }) => (
  <ActionButton label="Delete" operation="deleteQueue" danger ask={() => askToDelete(name)} />
);

/** Of this tenant, or of one that is to be named. */
export const LimitTenant = ({ queue, own }: { queue: string; own?: Tenant }) => (
  <ActionButton label={own ? "Change" : "Limit a tenant"} operation="limitTenant" ask={() => ({
    question: own ? `Limits of “${own.tenant}”` : "Give a tenant limits of its own",
    consequence: "They replace the queue's limits for a tenant. An empty field follows the queue, and 0 is no limit.",
    fields: [
      ...(own ? [] : [{ name: "tenant", label: "Tenant", required: true }]),
      { name: "concurrency", label: "Jobs at a time", value: String(own?.concurrency ?? ""), kind: "number" },
      { name: "rate", label: "Rate, such as 100/1s", value: own?.rate ?? "" },
    ],
    async run({ tenant = own?.tenant ?? "", concurrency, rate }) {
      await send("PUT", path`/queues/${queue}/tenants/${tenant}`, { concurrency: concurrency ? Number(concurrency) : null, rate: rate || null });
      return concurrency || rate ? `Set the limits of “${tenant}”.` : `“${tenant}” follows the queue's limits.`;
    },
  })} />
);

export function ActorActions({ actors }: { actors: DurableActor[] }) {
  async function remove(actor: DurableActor) {
    if (actor["key-base64"]) throw new Error("A browser cannot ask for a key that is not UTF-8. Use the command line.");
    await send("DELETE", path`/queues/${actor.queue}/actors/${actor.key}`);
  }
  return (
    <ActionButton label="Delete" operation="deleteActor" danger ask={() => ({
      question: `Delete ${counted(actors.length, "actor")}?`,
      consequence: "States and timers are gone for good. Messages stay in the mailbox, and are handled without that state.",
      run: () => forEach(actors, "actor", "Deleted", remove),
    })} />
  );
}
