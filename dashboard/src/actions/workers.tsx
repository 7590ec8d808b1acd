import { path, send } from "../data/api";
import type { Worker } from "../data/types";
import { counted } from "../format";
import { ActionButton, forEach, found } from "./dialog";

export function WorkerActions({ workers }: { workers: Worker[] }) {
  const names = [...new Set(workers.filter(({ draining }) => !draining).map(({ name }) => name))];
  return names.length === 0 ? null : (
    <ActionButton label="Drain" operation="drainWorker" danger ask={() => ({
      question: names.length === 1 ? `Drain “${names[0]}”?` : `Drain ${counted(names.length, "worker")}?`,
      consequence: "Every worker of that name takes no more jobs, finishes those that it has, and stops.",
      run: () => forEach(names, "worker", "Draining", (name) => found(send("POST", path`/workers/${name}/drain`))),
    })} />
  );
}
