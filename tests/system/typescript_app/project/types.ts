// It is only compiled. Each expected error is a mistake that the types must catch.

import { type } from "arktype";
import { App, type Job, type JobHandle } from "muster-client";
import * as v from "valibot";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const is = <Expected>() => <Actual>(value: Actual, ...same: Same<Actual, Expected> extends true ? [] : [never]) => [value, same];

interface Tree {
  name: string;
  parent?: string;
  children: Tree[];
}

declare const job: Job;
const app = new App();

const nothing = app.job("nothing", () => {});
is<JobHandle<void>>()(await nothing.add());
nothing.schedule("@daily");

const size = app.job("size", { attempts: 3 }, async (tree: Tree, job) => ({ of: job.id + tree.name, at: new Date() }));
is<{ of: string; at: string }>()(await size.call(job, "size", { name: "a", children: [] }));
// @ts-expect-error a field is missing
await size.add({ name: "a" });

const apart = app.job<{ id: number }, string[]>("apart");
is<string[][]>()(await apart.map(job, "all", [{ id: 1 }]));
apart.handle(({ id }) => [id.toFixed()]);
// @ts-expect-error the result is of another type
apart.handle(({ id }) => id);
is<number>()(await (await app.job<string, number>("set", { attempts: 1 }).add("a")).result());

// @ts-expect-error the handler would get a string
await app.job("dated", (input: { at: Date }) => input.at.getTime()).add({ at: new Date() });
// @ts-expect-error it is a setting of the queue
app.job("limited", { concurrency: 3 }, () => {});

const length = z.string().transform((text) => text.length);
const zod = app.job("zod", { input: length, output: length }, (input) => (is<number>()(input), "text"));
is<number>()(await (await zod.add("text")).result());
// @ts-expect-error a caller sends what the schema takes
await zod.add(4);
// @ts-expect-error a handler returns what the schema takes
app.job("wrong", { output: length }, () => 4);
const valibot = app.job("valibot", { input: v.pipe(v.string(), v.transform(Number)) }, async (input) => input > 1);
is<boolean>()(await (await valibot.add("2")).result());
const ark = app.job("ark", { input: type({ at: "string.date.iso.parse" }) }, ({ at }) => at.getTime());
is<number>()(await (await ark.add({ at: "2027-03-14" })).result());

const wallets = app.actor("wallets", { state: { cents: 0 } });
const deposit = wallets.message("Deposit", { input: length }, (cents, job) => (job.state.cents += cents));
const look = wallets.message("Look", (_: void, job) => job.state);
wallets.message("Copy", async (from: string, job) => {
  job.state = await look.askFrom(job, from);
  deposit.setTimer(job, "bonus", "1d", "five");
  nothing.followUp(job);
});
is<number>()(await deposit.ask("ada", "five"));
is<{ cents: number }>()(await look.ask("ada"));
// @ts-expect-error the message is of another type
await deposit.tell("ada", 5);
// @ts-expect-error a plain job has no timers
deposit.setTimer(job, "bonus", "1d", "five");
