// Usage: node actors.js PORT[,PORT] SYSTEM SECONDS
// Asks counters, and prints these figures. On muster and restate their handlers are in this process;
// hosted ones are on a worker node of Muster that runs already.
//   lone   milliseconds for one ask on an idle system
//   one    asks a second of one counter, 64 at a time
//   many   the same of 1,000 counters

import { finish, repeat } from "./measure.js";
import { deploy, post } from "./restate.js";
import { CONCURRENCY } from "./systems.js";

/** Each gives a function that adds one to a counter, and gives its new value. */
const systems = {
  async muster([port]) {
    const app = (await import("./muster.js")).application(port);
    const add = app.actor("counters", { state: 0 }).message("Add", (_, job) => ++job.state);
    void app.work({ concurrency: CONCURRENCY });
    return (key) => add.ask(key, { note: "" });
  },

  async hosted([port]) {
    const client = (await import("./muster.js")).connect(port);
    return async (key) => (await client.actor("counters", key).ask({ Add: { note: "" } })).json();
  },

  async restate([ingress, admin]) {
    async function add(context) {
      const count = ((await context.get("count")) ?? 0) + 1;
      context.set("count", count);
      return count;
    }
    await deploy(admin, (restate) => restate.object({ name: "counters", handlers: { add } }));
    return (key) => post(ingress, `/counters/${key}/add`, { note: "" });
  },
};

const [ports, system, time] = process.argv.slice(2);
const seconds = Number(time);
const ask = await systems[system](ports.split(",").map(Number));

async function measure(name, loops, duration, counters) {
  const counts = new Array(counters).fill(0);
  let asked = 0;
  const measured = await repeat(loops, duration, async () => {
    const counter = asked++ % counters;
    const count = await ask(`${name}-${counter}`);
    counts[counter] = Math.max(counts[counter], count);
  });
  const counted = counts.reduce((sum, count) => sum + count);
  if (counted !== asked) throw new Error(`${asked} asks were counted as ${counted}`);
  return measured;
}

await measure("warm", CONCURRENCY, (seconds * 2) / 3, 100);
finish({
  lone: (await measure("lone", 1, seconds / 3, 1)).p50,
  one: (await measure("one", CONCURRENCY, seconds / 3, 1)).perSecond,
  many: (await measure("many", CONCURRENCY, seconds, 1000)).perSecond,
});
