// A visit by someone who must trust what the dashboard says of failures, and mends them.

import assert from "node:assert/strict";
import { act, api, dialog, find, main, open, page, press, run, scene, sees, seesRow, shoot, signIn, visit } from "./browser.js";

const finding = (name) => main.getByRole("link", { name });
const field = (label) => main.getByLabel(label, { exact: true });

async function editAndRetry(id, edit) {
  await open("job", { id });
  await main.getByRole("heading", { name: id }).waitFor();
  await act("Edit and retry", "It waits for a worker", async () => {
    const body = dialog.getByLabel("Body");
    await body.fill(edit(await body.inputValue()));
  });
}

await run({
  async "cancelling all applies the filter that is shown, and names it and the count"() {
    await open("jobs", { queue: "shared", status: "ready" });
    await signIn(scene.token);
    await sees(/^7 jobs$/);
    await field("Tenant").fill("acme");
    await main.getByRole("button", { name: "Cancel all", disabled: true }).waitFor();
    await main.getByRole("link", { name: "ready", exact: true }).click();
    await sees(/^3 jobs$/);
    await act("Cancel all", "Cancelled 3 jobs.", async () => {
      await dialog.getByRole("heading", { name: "Cancel 3 ready jobs?" }).waitFor();
      assert.match(await dialog.innerText(), /queue\s+shared\s+status\s+ready\s+tenant\s+acme/);
      await shoot("cancel-all");
    });
    assert.equal((await api("GET", "queues/shared")).ready, 4);
  },

  async "going back closes a dialog, and drops what was typed"() {
    await field("Tenant").fill("globex");
    await page.keyboard.press("Enter");
    await sees(/^4 jobs$/);
    await press("Cancel all");
    await sees("Cancel 4 ready jobs?");
    await page.goBack();
    await dialog.waitFor({ state: "detached" });
    assert.equal(await field("Tenant").inputValue(), "acme");
  },

  async "errors have their true counts, the latest too, and the rest is counted"() {
    await visit("Overview");
    for (const name of [
      /hooks HTTP 404 9 jobs/, /hooks HTTP 503 1 job/, /imports old trouble 210 jobs/, /imports no order … here 300 jobs/,
      /imports just now 1 job/, /imports 2 with other errors/,
    ]) await finding(name).waitFor();
    await shoot("failures");
    await finding(/HTTP 404/).click();
    await sees(/^9 jobs$/);
  },

  async "exceptions are told apart, and one that is pasted is found"() {
    await open("queue", { name: "scripts" });
    await finding(/KeyError: 'sku' 2 jobs/).waitFor();
    const shown = await finding(/Declined/).locator("code").innerText();
    assert.equal(shown, "shop.Declined: \\u{1b}[31mno  funds");
    await visit("Jobs");
    await field("Error contains").fill(shown);
    await page.keyboard.press("Enter");
    await sees(/^1 job$/);
  },

  async "a job that has just died is listed, though the census has not counted it"() {
    const { id } = await api("POST", "queues/a-new-queue/jobs", { body: "" });
    const [{ lease }] = (await api("POST", "leases", { queues: ["a-new-queue"] })).jobs;
    await api("POST", `leases/${lease}/fail`, { error: "brand new", fatal: true });
    await open("jobs", { status: "dead", error: "brand new" });
    await main.getByTitle(id).waitFor();
    await sees(/^1 job$/);
  },

  async "a retry that cannot be made says why"() {
    await open("job", { id: scene.taken });
    await act("Retry", "has its UNIQUE name now");
    await open("queue", { name: "sync" });
    await act("Retry all", /Retried 2 jobs\. 1 failed: .* has its UNIQUE name now/);
  },

  async "a body is shown as it is, and a correction changes no other byte"() {
    await open("job", { id: scene.priced });
    await sees('"price": 19.90,');
    await press("As stored");
    assert.equal(await main.locator("pre", { hasText: "price" }).textContent(), scene.pricedBody);
    await act("Edit and retry", "The body was JSON, and this is not", () => dialog.getByLabel("Body").fill("{"));
    await shoot("edit");
    await press("Back", dialog);
    await editAndRetry(scene.priced, (body) => body.replace("EUE", "EUR"));
    await editAndRetry(scene.binary, (body) => body.replace("/wD+", "/wD/"));
    await editAndRetry(scene.long, (body) => body.replace("typo", "mended"));
  },

  async "jobs are found by name, key, tenant and short id, in any queue"() {
    for (const [text, outcome] of [["globex", /^5 jobs$/], ["invoice-7", /^1 job$/], ["cart-1", /^2 jobs$/]]) {
      await find(text);
      await page.waitForURL(new RegExp(`=${text}$`));
      await sees(outcome);
    }
    await seesRow(/billing name invoice-7 key cart-1 tenant globex/);
    await shoot("found");
    const short = await main.getByRole("row", { name: /billing/ }).locator(".id").innerText();
    await find(short);
    await sees("Timeline");
    await open("cluster");
    await page.reload();
    await find(short);
    await seesRow(/invoice-7/);
  },

  async "a frozen node is soon out of date, and another search shows no former rows"() {
    await open("jobs", { queue: "hooks" });
    await sees(/^10 jobs$/);
    await sees("Live");
    process.kill(scene.pid, "SIGSTOP");
    try {
      await main.getByRole("link", { name: "ready", exact: true }).click();
      await sees("Searching…");
      assert.equal(await main.locator("tbody tr").count(), 0);
      // A request is given up only after 30 s.
      await page.getByText("Out of date").waitFor({ timeout: 25_000 });
    } finally {
      process.kill(scene.pid, "SIGCONT");
    }
    await sees("Live");
  },

  async "the next token sees nothing of the former's, and a reader is offered no action"() {
    await visit("Overview");
    await finding(/imports old trouble/).waitFor();
    await page.route("**/v1/whoami", (route) => route.fulfill({ status: 401 }), { times: 1 });
    await page.getByLabel("Token").waitFor();
    // With no answer yet for this token, any queue that is drawn is the former's.
    await page.route("**/v1/queue-ranking*", () => {});
    await signIn(scene.readerToken);
    await sees("Sign out");
    assert.doesNotMatch(await page.locator("body").innerText(), /imports|dead/);
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.reload();
    await finding(/hooks HTTP 503/).click();
    await sees("It failed for good");
    await page.getByRole("link", { name: "Queues" }).waitFor();
    assert.deepEqual(await main.getByRole("button").allInnerTexts(), []);
    await open("queue", { name: "hooks" });
    await sees("Every tenant follows");
    assert.deepEqual(await main.getByRole("button").allInnerTexts(), []);
  },
});
