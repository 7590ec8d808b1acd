// The TypeScript of docs/tasks.md, with what it needs to run. Usage: snippets.js work|watch

import { Client, Fatal, StepFailed, type Handler, type Job } from "muster-client";

type Order = string;

const charge = (_: Order, key: string) => `payment for ${key}`;
const ship = (order: Order, payment: string, key: string) => `shipped ${order} after ${payment} as ${key}`;
const payByCard = () => Promise.reject(new Error("declined"));
const sendInvoice = () => "invoiced";
const sign = () => "signed";
const scan = () => "scanned";
const importPage = async ({ rows }: { rows: number }) => ({ rows: rows + 10, more: rows < 20 });

async function fulfil(job: Job): Promise<string> {
  const order = job.body.json<Order>();
  const undo = { queue: "refunds", body: job.idempotencyKey("charge") };
  const payment = await job.step("charge", (key) => charge(order, key), { attempts: 5, undo });
  const answer = await job.awaitSignal("approval", { within: "3d" });
  if (answer?.text !== "yes") throw new Fatal("it was not approved");
  return job.step("ship", (key) => ship(order, payment, key));
}

async function pay(job: Job) {
  try {
    return await job.step("card", payByCard, { attempts: 3, backoff: ["100ms", "1m"] });
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    return job.step("invoice", sendInvoice);
  }
}

async function release(job: Job) {
  const [signature, report] = await Promise.all([job.step("sign", sign), job.step("scan", scan)]);
  return `${signature} ${report}`;
}

async function decide(job: Job) {
  const gate = await job.first("gate", { signals: ["approve", "abort"], within: "3d" });
  if (gate.kind !== "signal" || gate.name !== "approve") throw new Fatal("it was not approved");
}

async function importRows(job: Job) {
  const end = await job.loop("import", { rows: 0, more: true }, async (cursor) => {
    Object.assign(cursor, await importPage(cursor));
    return cursor.more;
  });
  return end.rows;
}

async function rollOut(job: Job) {
  const waves = job.body.json<number[][]>();
  for (const [n, devices] of waves.entries()) {
    const wave = job.scope(`wave-${n}`);
    const flashed = await wave.map("flash", "devices", devices, { parallel: 50, undoable: true });
    if (flashed.some((child) => child.status !== "succeeded")) throw new Fatal(`wave ${n} has failed`);
  }
}

async function work(client: Client) {
  const handlers: Record<string, Handler> =
    { orders: fulfil, payments: pay, releases: release, gates: decide, imports: importRows, rollouts: rollOut };
  await client.work(Object.keys(handlers), (job) => handlers[job.queue](job));
}

async function watch(client: Client) {
  const request = { pages: 1, patience: 3600 };

  await client.add("agents", request, { name: "report" });
  const report = await client.find("agents", "report");
  if (!report) throw new Error("there is no such task");
  await client.signal(report, "approve", "", { dedup: "click-1" });
  for await (const token of client.follow(report, "reply")) console.log(token.text);
  const thought = (await client.stepValue(report, "turn-1/think"))?.json();

  console.log(JSON.stringify(thought));
}

await (process.argv[2] === "work" ? work : watch)(new Client());
