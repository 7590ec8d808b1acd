// The other half is polyglot.py. With the argument "call", this calls what that handles.

import assert from "node:assert/strict";
import { App } from "muster-client";
import { z } from "zod";

export const app = new App();

const weekday = { input: z.object({ day: z.iso.date().transform((text) => new Date(text)) }) };
app.job("ts-weekday", weekday, ({ day }) => day.toLocaleDateString("en", { weekday: "long", timeZone: "UTC" }));
app.actor("ts-tallies", { state: { n: 0 } }).message("Add", ({ n }, job) => `at ${(job.state.n += n)}`);

if (process.argv[2] === "call") {
  const pyWeekday = app.job("py-weekday");
  assert.equal(await (await pyWeekday.add({ day: "2027-03-15" })).result(), "Monday");
  await assert.rejects((await pyWeekday.add({ day: 15 })).result(), { status: "dead", reason: /day/ });
  assert.equal(await (await app.job("py-nothing").add()).result(), undefined);

  const tallies = app.actor("py-tallies", { state: { n: 0 } });
  assert.equal(await tallies.message("Add").ask("ada", { n: 2 }), "at 2");
  assert.deepEqual(await tallies.state("ada"), { n: 2 });
  console.log("done");
}
