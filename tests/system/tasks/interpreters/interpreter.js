// A TypeScript worker that runs the programs of the scenarios. See ../README.md.

import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as muster from "muster-client";

const setting = (name) => process.env[`TASK_${name.toUpperCase()}`];
const ms = (duration) => (duration === undefined ? undefined : `${duration}ms`);
const told = (children) => children.map(({ name, status, result }) => `${name}:${status === "succeeded" ? result.text : status}`);
const awkward = {
  set: new Set([1, 2]),
  huge: 2n ** 70n + 1n,
  infinity: Infinity,
  bytes: new Uint8Array([0, 255]),
  time: new Date(2027, 0, 1),
  table: new Map([[1, [2, 3]]]),
};

const client = new muster.Client();

class Task {
  constructor({ folder, queue }) {
    this.folder = folder;
    this.queue = queue;
  }

  note(...words) {
    appendFileSync(`${this.folder}/notes`, `${words.join(" ")}\n`);
  }

  async run(job, block) {
    const words = [];
    for (const node of block) words.push(...((await this.operate(job, node)) ?? []));
    return words;
  }

  async operate(job, node) {
    const { name, text, turns, attempts, undoable, fail_fast: failFast } = node;
    const { queue } = this;
    const body = () => this.run(job, node.body);
    const branches = () => node.body.map((branch) => this.run(job, [branch]));

    switch (node.op) {
      case "start":
        return this.note("start", setting("worker"));
      case "say":
        return [text];
      case "draw":
        return [randomUUID()];
      case "note": {
        const words = await body();
        this.note(text, ...words);
        return words;
      }
      case "hold":
        this.note("at", node.gate);
        while (!existsSync(`${this.folder}/open-${node.gate}`)) await pause(20);
        return;
      case "fail":
        return this.fail(node);
      case "do":
        return body();
      case "when":
        return node.code === setting("code") ? body() : [];
      case "try":
        try {
          return await body();
        } catch (error) {
          this.note("caught", error instanceof muster.StepFailed ? error.step : "error");
          return this.run(job, node.catch ?? []);
        }
      case "wrap":
        return body().catch((cause) => Promise.reject(new Error("with more context", { cause })));
      case "step":
        return [(await this.step(job, node)) ?? "skipped"];
      case "keep": {
        const kept = await job.step(name, () => this.note("ran", name) ?? awkward[name]);
        return [isDeepStrictEqual(kept, awkward[name]) ? "same" : String(kept)];
      }
      case "sleep":
        return void (await job.sleep(name, ms(node.duration)));
      case "await":
        return [(await job.awaitSignal(name, { signal: node.signal, within: ms(node.within) }))?.text ?? "timeout"];
      case "first": {
        const won = await job.first(name, { signals: node.signals, child: node.child, within: ms(node.within) });
        if (won.kind === "signal") return [`${won.name}:${won.payload.text}`];
        return [won.kind === "child" ? `child:${won.name}` : won.kind];
      }
      case "all":
      case "threads":
        return (await Promise.all(branches())).flat();
      case "each":
        return (await Promise.all(turns.map((turn) => this.run(job, turn)))).flat();
      case "race":
        return Promise.race(branches());
      case "any":
        return Promise.any(branches());
      case "settle":
        return (await Promise.allSettled(branches())).flatMap(({ status, value }) => value ?? status);
      case "early": {
        // The promise is the client's own, so that nothing here has handled its rejection.
        const early = this.step(job, node.body[0]);
        return [...(await this.run(job, node.body.slice(1))), await early];
      }
      case "scope":
        return this.run(job.scope(name), node.body);
      case "loop":
        if (node.by_hand) return this.loopByHand(job, node);
        return void (await job.loop(name, { turn: 0 }, async (state) => {
          await this.run(job, turns[state.turn]);
          return ++state.turn < turns.length;
        }));
      case "for_each":
        return void (await job.forEach(name, turns, (turn) => this.run(job, turn)));
      case "spawn":
        return void (await job.spawn(name, queue, node.program, { attempts, failFast, undoable }));
      case "spawn_many":
        return void (await job.spawnMany(name, queue, node.programs));
      case "map":
        return told(await job.map(name, queue, node.programs, { parallel: node.parallel, attempts, failFast, undoable }));
      case "join":
        return told(await (node.any ? job.joinAny(name) : job.joinAll(name)));
      case "undo":
        return void (await job.undo(name, queue, node.undo));
      case "version":
        return [`version:${await job.version(node.number)}`];
      case "write":
        return void (await job.write(node.stream, text));
      case "log":
        return void job.log(text);
      case "progress":
        return void (await job.progress(text));
      case "submit":
        return void (await client.add(queue, node.program, { name }));
      case "send":
        return client.signal(await client.find(queue, name), node.signal, text, { dedup: node.dedup });
      case "follow": {
        const items = [];
        for await (const item of client.follow(await client.find(queue, name), node.stream)) items.push(item.text);
        return items;
      }
      case "value":
        return [(await client.stepValue(await client.find(queue, name), node.step)).json()];
      default:
        throw new muster.Fatal(`TypeScript has no ${node.op}`);
    }
  }

  step(job, { name, body, attempts, since, backoff, undo }) {
    const action = async (key) => {
      this.note("ran", name);
      this.note("key", key);
      return (await this.run(job, body)).join(" ");
    };
    return job.step(name, action, {
      attempts,
      since,
      backoff: backoff && [ms(backoff), ms(backoff)],
      undo: undo && { queue: this.queue, body: undo },
    });
  }

  async loopByHand(job, { name, turns }) {
    for (let turn = await job.resume(name, 0); turn < turns.length; turn++) {
      await this.run(job, turns[turn]);
      await job.checkpoint(name, turn + 1, { progress: `${turn + 1} of ${turns.length}` });
    }
  }

  fail({ text, times = Infinity, delay, fatal }) {
    const notes = readFileSync(`${this.folder}/notes`, "utf8").split("\n");
    if (notes.filter((note) => note === `failed ${text}`).length >= times) return;
    this.note("failed", text);
    if (delay !== undefined) throw new muster.RetryAfter(ms(delay), text);
    throw fatal ? new muster.Fatal(text) : new Error(text);
  }
}

async function handle(job) {
  const program = JSON.parse(readFileSync(`${job.body.text}.json`, "utf8"));
  return (await new Task(program).run(job, program.body)).join(" ");
}

const stopping = new AbortController();
process.on("SIGTERM", () => {
  stopping.abort();
  console.log("stopping");
});
await client.work(setting("queue"), handle, {
  concurrency: Number(setting("concurrency")),
  lease: ms(setting("lease")),
  grace: "10m",
  maxWarm: setting("keep") ? Number(setting("keep")) : undefined,
  stop: stopping.signal,
});
