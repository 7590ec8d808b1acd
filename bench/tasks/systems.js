// One task, written for each system with that system's own client.

import { deploy, post } from "./restate.js";

export const CONCURRENCY = 64;

/** `n` steps that each add one, with a sleep of `sleepMs` after each if that is set. */
async function task({ n, sleepMs }, step, sleep) {
  let total = 0;
  for (let turn = 0; turn < n; turn++) {
    const before = total;
    total = await step(`step ${turn}`, () => before + 1);
    if (sleepMs) await sleep(`sleep ${turn}`, sleepMs);
  }
  return total;
}

/** Each starts a worker in this process, and gives a function that runs a task to its result. */
export const systems = {
  async muster([port]) {
    const { connect, run } = await import("./muster.js");
    const client = connect(port);
    const handler = (job) =>
      task(job.body.json(), (name, action) => job.step(name, action), (name, ms) => job.sleep(name, `${ms}ms`));
    void client.work("tasks", handler, { concurrency: CONCURRENCY });
    return (input) => run(client, "tasks", input);
  },

  async restate([ingress, admin]) {
    const run = (context, input) =>
      task(input, (name, action) => context.run(name, action), (_, ms) => context.sleep(ms));
    await deploy(admin, (restate) => restate.service({ name: "tasks", handlers: { run } }));
    return (input) => post(ingress, "/tasks/run", input);
  },

  async dbos([port]) {
    const { DBOS } = await import("@dbos-inc/dbos-sdk");
    const run = (input) =>
      task(input, (name, action) => DBOS.runStep(async () => action(), { name }), (_, ms) => DBOS.sleep(ms));
    const workflow = DBOS.registerWorkflow(run, { name: "task" });
    DBOS.setConfig({
      name: "tasks",
      systemDatabaseUrl: `postgresql://bench@127.0.0.1:${port}/postgres?sslmode=disable`,
      logLevel: "error",
      enableOTLP: false,
    });
    await DBOS.launch();
    return workflow; // Calling it directly is its fastest way: no queue stands between.
  },
};
