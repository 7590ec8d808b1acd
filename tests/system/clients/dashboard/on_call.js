// A visit to every page, as by someone who is on call.

import assert from "node:assert/strict";
import { act, api, find, fitsAPhone, main, page, run, scene, sees, seesAsText, shoot, shootInBothThemes, signIn, spelled, visit } from "./browser.js";

await run({
  async "an empty node says how to begin"() {
    await page.goto(scene.emptyUrl);
    await sees("muster add greetings hello");
    await shoot("empty");
    const hints = { Jobs: "right now", Workers: "No workers yet", Actors: "No actors yet", Topics: "No topics yet", Cron: "No schedules yet" };
    for (const [section, text] of Object.entries(hints)) {
      await visit(section);
      await sees(text);
    }
  },

  async "a token is asked for"() {
    await page.goto(scene.url);
    for (const [token, answer] of [["wrong", "That token is not known"], [scene.token, "Needs attention"]]) {
      await signIn(token);
      await sees(answer);
    }
  },

  async "the first page names the failure, and keys alone retry the job"() {
    const finding = main.getByRole("link", { name: /dead.*payments.*card declined.*3 jobs/ });
    await finding.waitFor();
    await main.locator("figcaption", { hasText: /Depth.*ready 182/ }).waitFor();
    await shoot("overview");
    await fitsAPhone("overview");
    await finding.press("Enter");
    await main.locator("tbody .id").first().press("Enter");
    await sees("It failed for good");
    await sees("9007199254740993");
    await shoot("job");
    await main.getByRole("button", { name: "Retry", exact: true }).press("Enter");
    await sees("Retry 1 job?");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await sees("Retried 1 job.");
    await sees("It waits for a worker");
  },

  async "a task shows its steps and children, and takes a signal"() {
    await find(scene.task);
    await sees("It waits for signal 'approval'");
    await main.getByRole("row", { name: /label.*dead/ }).waitFor();
    await main.getByText("shelf 4").waitFor();
    await shoot("task");
    await act("Signal", "Signalled 1 job.", () => page.getByLabel("Payload").fill("yes"));
  },

  async "a job shows its name and a step's whole value, and its streams are followed as text"() {
    const post = (route, data) => api("POST", `leases/${scene.agentLease}/${route}`, data);
    const write = (stream, ...items) => post(`streams/${encodeURIComponent(stream)}`, { items });
    await find(scene.agent);
    await sees("chat-17");
    await sees("The latest 1,000 of 1,200 items.");
    await write("log", scene.hostile);
    await seesAsText(spelled);
    assert.match(await main.getByRole("log").innerText(), /^line 201\n[^]*\nline 1199\n<img/);

    await write(scene.hostile, "first words");
    await main.getByRole("button", { name: spelled }).click();
    await sees("first words");
    await write(scene.hostile, "<script>last words</script>");
    await seesAsText("<script>last words</script>");

    await main.getByRole("button", { name: "Whole value" }).click();
    await main.getByRole("button", { name: "Show all" }).click();
    await seesAsText(/<img src=x>the end$/);
    await shoot("streams");
    await post("finish", {});
    await main.getByRole("heading", { name: "Result" }).waitFor();
    assert.equal(await main.getByRole("log").innerText(), "first words\n<script>last words</script>");
  },

  async "jobs are searched, and acted on in bulk"() {
    await visit("Jobs");
    await page.getByLabel("Error contains").fill("declined");
    await page.getByRole("button", { name: "Search" }).click();
    await page.waitForURL(/declined/);
    await sees(/^3 jobs$/);
    await page.getByLabel("Select this page").check();
    await shoot("jobs");
    await act("Retry", "Retried 2 jobs.");
    await find("mail");
    await sees("Settings");
    await main.getByRole("link", { name: /^ready/i }).click();
    await sees("jobs so far");
    await act("Cancel all", "Cancelled 120 jobs.");
  },

  async "many queues take one page, and are paused in bulk"() {
    await visit("Queues");
    await sees(/1–50 of \d+/);
    assert.equal(await main.locator("tbody tr").count(), 50);
    await shoot("queues");
    await main.getByRole("button", { name: "Next" }).click();
    await sees(/51–\d+ of/);
    await main.getByRole("button", { name: "ready" }).click();
    await sees(/1–50 of/);
    await main.locator("tbody tr").first().getByText("payments").waitFor();
    await page.getByLabel("Filter by name").fill("tenant-1");
    await main.locator("tbody tr").nth(11).waitFor({ state: "detached" });
    await page.getByLabel("Select this page").check();
    await act("Pause", "Paused 11 queues.");
    await main.getByText("paused", { exact: true }).nth(10).waitFor();
  },

  async "hostile text stays text"() {
    await visit("Overview");
    await seesAsText(spelled);
    await main.getByRole("link", { name: /^dead.*<img/ }).click();
    await sees("Timeline");
    await seesAsText(spelled);
    await main.getByRole("link", { name: spelled }).first().click();
    await sees("Settings");
    await seesAsText(spelled);
    await act("Retry all", "Retried 1 job.");
    for (const [section, text] of [["Topics", "Subscribed queue"], ["Cron", "0 3 * * *"]]) {
      await visit(section);
      await sees(text);
      await seesAsText(spelled);
      await shoot(section.toLowerCase());
    }
  },

  async "actors are paged, searched by the start of their keys, and deleted in bulk"() {
    await visit("Actors");
    await main.getByRole("row", { name: /^wallets 4/ }).waitFor();
    assert.equal(await main.locator("tbody tr").count(), 2);
    await shootInBothThemes("actor-queues");
    await main.getByRole("link", { name: "devices" }).click();
    await sees("120 actors");
    for (const [button, first] of [["Next", "050"], ["Next", "100"], ["Previous", "050"]]) {
      await main.getByRole("button", { name: button }).click();
      await main.locator("tbody tr").first().getByText(`device-${first}`).waitFor();
    }
    assert.equal(await main.locator("tbody tr").count(), 50);
    await page.getByLabel("Key starts with").fill("device-11");
    await page.keyboard.press("Enter");
    await sees("device-119");
    await page.getByLabel("Select this page").check();
    await act("Delete", "Deleted 10 actors.");
    await sees("No key starts with that");
  },

  async "a large state, a binary one and an active actor are shown"() {
    const open = (key) => main.getByRole("link", { name: key, exact: true }).click();
    await find("wallets");
    await open("4 actors");
    await main.getByRole("row", { name: /busy worker-7/ }).waitFor();
    await seesAsText(spelled);
    await shootInBothThemes("actors");
    await open("large");
    await main.getByRole("button", { name: "Show all" }).click();
    await sees(/the end$/);
    for (const [key, text] of [["binary", "/wD+"], ["busy", /active on\s*worker-7/]]) {
      await page.goBack();
      await open(key);
      await sees(text);
    }
  },

  async "a parked message leads to its actor, whose key is hostile, and back"() {
    await find(scene.parked);
    await main.getByRole("link", { name: spelled }).click();
    await sees("is parked. The mailbox waits");
    await seesAsText('"cents": 9007199254740993');
    await main.getByRole("row", { name: /^interest <img.* in 30 d$/ }).waitFor();
    assert.equal(await main.getByRole("heading", { level: 1 }).innerText(), spelled);
    assert.equal(await main.locator("tbody .id").count(), 3);
    await shootInBothThemes("actor");
    await page.reload();
    await act("Delete", "Deleted 1 actor.");
    await sees("It has none.");
    await main.locator("tbody .id").first().click();
    await main.getByRole("heading", { name: scene.parked }).waitFor();
  },

  async "the tree shows a restart and its reason, in the dark too"() {
    const background = () => page.locator("html").evaluate((root) => globalThis.getComputedStyle(root).backgroundColor);
    const light = await background();
    await page.getByRole("button", { name: "Dark theme" }).click();
    assert.notEqual(await background(), light);
    await visit("Supervision");
    const actor = main.locator(".actor", { has: page.getByText("resp", { exact: true }) });
    await actor.getByRole("button", { name: "Restart" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Restart" }).click();
    await actor.getByText("1 restart").waitFor();
    assert.notEqual(await actor.locator("code").innerText(), "");
    await shoot("tree");
    await visit("Cluster");
    await sees("1 of 1 voters up");
    await shoot("cluster");
  },

  async "a lost node is said to be lost, and the page keeps what it had"() {
    await page.context().setOffline(true);
    await sees("The node does not answer");
    await sees("1 of 1 voters up");
    await page.context().setOffline(false);
    await main.getByRole("alert").waitFor({ state: "detached" });
  },
});
