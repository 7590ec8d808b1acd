// A visit by an operator: workers, times, schedules, limits and deletions.

import assert from "node:assert/strict";
import {
  act, api, dialog, find, fitsAPhone, main, open, page, press, run, scene, sees, seesAsText, seesRow, shoot, shootInBothThemes,
  spelled, visit,
} from "./browser.js";

const workers = {
  "mailer-1": { kind: "python", host: "web-1", pid: 4711, slots: 4, running: 1, queue: ["mail"] },
  [scene.hostile]: { kind: "c++", host: scene.hostile, pid: 12, slots: 8, match: true, queue: ["re[n-p]orts-*"] },
};
const checkIn = (name) => api("PUT", `workers/${encodeURIComponent(name)}`, { instance: workers[name].pid, ...workers[name] });
const checkInAll = () => Promise.all(Object.keys(workers).map(checkIn));
const take = async (queue, worker) => (await api("POST", "leases", { queues: [queue], worker, lease: "1h" })).jobs[0];
const card = (name) => main.locator(".card", { has: page.getByRole("heading", { name, exact: true }) });

await checkInAll();
setInterval(checkInAll, 2000).unref();

await run({
  async "a worker is listed with its jobs, which lead back to it, and is drained"() {
    const { id } = await take("mail", "mailer-1");
    await open("workers");
    await seesRow(/mailer-1 python · web-1 · pid 4711 busy mail 1 4/);
    await seesAsText(spelled);
    await shootInBothThemes("workers");
    await fitsAPhone("workers");
    await find(id);
    await card("Details").getByRole("link", { name: "mailer-1" }).click();
    await card("Running jobs").getByTitle(id).waitFor();
    await act("Drain", "Draining 1 worker.");
    await main.getByText("draining", { exact: true }).waitFor();
    await shoot("worker");
    assert.equal((await checkIn("mailer-1")).drain, true);
  },

  async "a queue with an idle worker does not lack one"() {
    await visit("Overview");
    await main.getByRole("link", { name: /no worker orphans/ }).waitFor();
    await main.getByRole("link", { name: /no worker reports-eu/ }).waitFor({ state: "detached" });
    await open("queue", { name: "reports-eu" });
    await card("Workers").getByRole("row", { name: /c\+\+.* idle/ }).waitFor();
    assert.equal(await card("Workers").locator("tbody tr").count(), 1);
  },

  async "times and failure rates are shown and sorted, and the address keeps the view"() {
    await visit("Overview");
    await main.getByRole("region", { name: /last 5/ }).getByText("25%").waitFor();
    await visit("Queues");
    await main.getByRole("link", { name: "times" }).click();
    await press("Run p95");
    await page.getByLabel("Filter by name").fill("ch");
    await page.reload();
    await main.locator("th[aria-sort=descending]", { hasText: "Run p95" }).waitFor();
    assert.equal(await page.getByLabel("Filter by name").inputValue(), "ch");
    assert.match(await main.locator("tbody tr").first().innerText(), /^\s*charge(\s+[\d.]+ m?s){4}\s.*25%/s);
    await shootInBothThemes("times");
    // Sixty queues with this in their names come before it.
    await main.getByRole("link", { name: "charge", exact: true }).click();
    await main.getByRole("region", { name: /last 5/ }).getByText("25%").waitFor();
  },

  async "a tenant gets limits of its own, and loses them"() {
    await act("Limit a tenant", "Set the limits of", async () => {
      await dialog.getByLabel("Tenant").fill(scene.hostile);
      await dialog.getByLabel("Jobs at a time").fill("2");
    });
    await seesRow(/<img.* 2 the queue's/);
    await act("Change", /not .fast/, () => dialog.getByLabel("Rate").fill("fast"));
    await dialog.getByLabel("Rate").fill("10/1s");
    await press("Change", dialog);
    await seesRow(/2 10\/1s/);
    await shoot("queue");
    await fitsAPhone("queue");
    const [{ tenant, concurrency, rate }] = (await api("GET", "queues/charge/tenants")).tenants;
    assert.deepEqual([tenant, concurrency, rate], [scene.hostile, 2, "10/1s"]);
    await act("Change", "Every tenant follows", async () => {
      for (const label of ["Jobs at a time", "Rate"]) await dialog.getByLabel(label).fill("");
    });
  },

  async "a schedule shows its clock time and its options, and is run, paused and resumed"() {
    await visit("Cron");
    await seesRow(/nightly.*03:00 GMT\+9/);
    await main.getByRole("link", { name: "nightly" }).click();
    await sees('"limit": 1.50');
    assert.match(await main.innerText(), /overlap\s+skip[^]*priority\s+5/i);
    await act("Run now", "Added 1 job.");
    assert.equal((await api("GET", "queues/backups")).ready, 1);
    await press("Run now");
    await press("Run now", dialog);
    await dialog.getByRole("alert").waitFor();
    await press("Back", dialog);
    await act("Pause", "Paused 1 schedule.");
    assert.equal((await api("GET", "cron/nightly")).paused, true);
    await shootInBothThemes("schedule");
    await press("Resume");
    await sees("Resumed 1 schedule.");
    assert.equal((await api("GET", "cron/nightly")).paused, false);
  },

  async "a queue and a topic are deleted only by name"() {
    const type = (name) => dialog.getByLabel("Type its name").fill(name);
    await open("queue", { name: "orphans" });
    await act("Delete", "That is not its name.", () => type("orphan"));
    assert.match(await dialog.innerText(), /jobs\s+2 ready/);
    assert.equal((await api("GET", "queues/orphans")).ready, 2);
    await shoot("delete");
    await type("orphans");
    await page.keyboard.press("Enter");
    await sees("Deleted the queue “orphans”.");
    await visit("Topics");
    await act("Delete", "No topics yet", () => type(spelled));
  },

  async "steps that ran side by side overlap on the time axis"() {
    await find(scene.task);
    const bar = (label) => main.locator(".waterfall li", { has: page.getByText(label, { exact: true }) }).locator("i").first();
    const [left, right, untimed, nap, child, wait] = await Promise.all(
      ["left", "right", "untimed", "nap", "label", "approval"].map((label) => bar(label).boundingBox()));
    assert.ok(Math.abs(left.x + left.width - right.x - right.width) < 1, "they end together");
    assert.ok(Math.abs(left.width / right.width - 2) < 0.1, "one took twice as long");
    assert.ok(untimed.width < right.width && child.x >= right.x && wait.x >= nap.x + nap.width - 1);
    await shootInBothThemes("waterfall");
    await press("Skip waits");
    await main.getByRole("button", { name: "Skip waits", pressed: true }).waitFor();
    assert.ok((await bar("nap").boundingBox()).width < 5 && (await bar("left").boundingBox()).width > 1.9 * left.width);
    await fitsAPhone("waterfall");
    await find(scene.longTask);
    await bar("step-1199").waitFor();
    assert.equal(await main.locator(".waterfall i.succeeded").count(), 1000);
    await sees("200 earlier steps");
    await shoot("long-task");
  },
});
