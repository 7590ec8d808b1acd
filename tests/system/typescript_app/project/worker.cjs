// What the tests of muster-node run. Its interval is one of an app's open handles.

const { once } = require("node:events");
const { App } = require("muster-client");

const app = new App(process.env.IN_CODE ? { servers: process.env.IN_CODE } : {});
app.aroundWorker(async (_, next) => {
  setInterval(() => {}, 1000);
  console.log(`started ${process.pid}`);
  await next();
  console.log(`stopped ${process.pid}`);
});

app.job("pid", () => process.pid);
app.job("crash", { attempts: 1 }, () => process.kill(process.pid, "SIGSEGV"));
app.job("stray", () => void Promise.reject(new Error("nobody listens")));
app.job("throw", { attempts: 1 }, () => new Promise(() => setImmediate(() => JSON.parse("{"))));
app.job("hold", async (_, job) => {
  const released = Promise.race([once(process, "SIGUSR2"), once(job.stop, "abort")]);
  console.log("holding");
  await released;
  return "released";
});
app.actor("counters", { state: 0 }).message("Add", (amount, job) => (job.state += amount));

module.exports = { app };
