// An agent's loop as one task: the model thinks, its tools run side by side, and a person approves
// the dangerous one. `examples/agent/run typescript` plays it, with a redeploy in the middle.
//
// Usage: node agent.js RELEASE

import { setTimeout as pause } from "node:timers/promises";
import { Client, type Job } from "muster-client";

// A constant in real code. Here one file plays both the old release and the new.
const release = Number(process.argv[2]);

interface Request {
  pages: number;
  /** The seconds that a person has to answer. */
  patience: number;
}

interface Reply {
  text: string;
  tools: string[];
}

async function agent(job: Job): Promise<string> {
  const request = job.body.json<Request>();
  job.version(release);
  await job.step("screen", (key) => runTool("screen", key), { since: 2 });

  const history: string[][] = [];
  for (let n = 1; ; n++) {
    const turn = job.scope(`turn-${n}`);
    const reply = await turn.step("think", () => model(request, history, (token) => job.write("reply", token)));
    job.log("turn %d: %s", n, reply.text);
    if (reply.tools.length === 0) return reply.text;

    if (reply.tools.includes("publish")) {
      const gate = await turn.first("gate", { signals: ["approve", "abort"], within: `${request.patience}s` });
      if (gate.kind === "timeout") return "Nobody answered.";
      if (gate.name === "abort") return "Aborted.";
    }
    history.push(await Promise.all(reply.tools.map((tool) => turn.step(tool, (key) => runTool(tool, key)))));
  }
}

/** Stands in for a model. It takes a turn for each page, and then one to publish. */
async function model({ pages }: Request, history: string[][], emit: (token: string) => Promise<void>): Promise<Reply> {
  const page = history.length + 1;
  let reply: Reply = { text: "Published.", tools: [] };
  if (page <= pages) reply = { text: `Reading page ${page}.`, tools: ["fetch", "search"] };
  if (page === pages + 1) reply = { text: "May I publish?", tools: ["publish"] };
  for (const token of reply.text.split(" ")) {
    await pause(1);
    await emit(token);
  }
  return reply;
}

/** Stands in for a tool. A real one uses the key to recognise a repeated request. */
async function runTool(tool: string, key: string): Promise<string> {
  console.log("began", key);
  await pause(10);
  console.log("ended", key);
  return `the result of ${tool}`;
}

const stop = new AbortController();
process.on("SIGTERM", () => stop.abort());
await new Client().work("agents", agent, { stop: stop.signal });
