// Usage: node sleeper.js PORT
// A worker whose tasks sleep for a day. It keeps as many of them warm as it does by default.

import { connect } from "./muster.js";

async function task(job) {
  await job.sleep("nap", "1d");
}

await connect(process.argv[2]).work("tasks", task, { concurrency: 500 });
