// Usage: scale.js CHROMIUM URL PID. Times what someone on call does, on the node that
// dashboard/scale.py has filled. It fails if the median of a step is over a second.

import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

const [executablePath, url, pid] = process.argv.slice(2);
const [rounds, slowest, watchSeconds] = [5, 1000, 20];
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });

// Playwright's own waits back off by up to half a second, and this looks at every frame.
const sees = (pattern) =>
  page.waitForFunction((source) => new RegExp(source, "s").test(globalThis.document.querySelector("main")?.textContent), pattern.source);
const click = (selector) => page.locator(selector).first().dispatchEvent("click");
const show = (hash) => page.evaluate((hash) => (globalThis.location.hash = hash), hash);

const steps = [
  ["Load the overview, with the failure's reason", () => page.goto(url), /card declined/],
  ["Open that job", () => click("a.finding:has(code)"), /failed for good/],
  ["List the queues", () => show("#/queues"), /Latencytenant-7 .*1–50 of/],
  ["Sort them by depth", () => click("th button:text-is('ready')"), /Latencybulk /],
  ["Turn the page", () => click("button:text-is('Next')"), /51–100 of/],
  ["Filter them by name", () => page.locator("input[type=search]").fill("bulk"), /Latencybulk (?!.*tenant)/],
  ["Open the largest queue", () => click("td a.name"), /Settings.*retention/],
  ["List its jobs", () => click("a.tile.ready"), /50 jobs so far/],
  ["Find the dead job among all queues", () => show("#/jobs?status=dead"), /card declined/],
  ["List the actors' queues", () => show("#/actors"), /deaddevices/],
  ["List a queue's actors", () => click("td a.name"), /messagedevice-0.*50 on this page/],
  ["Turn their page", () => click("button:text-is('Next')"), /Last message(?!device-0)device/],
  ["Find some by their keys' start", () => show("#/actors?queue=devices&prefix=device-999"), /messagedevice-999/],
  ["Open an actor", () => click("td a.name"), /firmware/],
];

function nodeSeconds() {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) / 100;
}

/** What it costs to leave this address open. */
async function watch(address) {
  await page.goto(address);
  const before = nodeSeconds();
  let bytes = 0;
  const count = (response) => (bytes += Number(response.headers()["content-length"] ?? 0));
  page.on("response", count);
  await pause(watchSeconds * 1000);
  page.off("response", count);
  const cpu = (100 * (nodeSeconds() - before)) / watchSeconds;
  return `${(bytes / watchSeconds / 1024).toFixed(1)} KiB/s, and ${cpu.toFixed(1)}% of a core on the node`;
}

try {
  const times = steps.map(() => []);
  for (let round = 0; round < rounds; round++) {
    await page.goto("about:blank");
    for (const [index, [, act, outcome]] of steps.entries()) {
      const began = performance.now();
      await act();
      await sees(outcome);
      times[index].push(Math.round(performance.now() - began));
    }
  }
  console.log("| Step | Median, ms | Worst, ms |\n| --- | --- | --- |");
  for (const [index, [title]] of steps.entries()) {
    const sorted = times[index].sort((a, b) => a - b);
    console.log(`| ${title} | ${sorted[rounds >> 1]} | ${sorted.at(-1)} |`);
    if (sorted[rounds >> 1] > slowest) process.exitCode = 1;
  }
  console.log(`\nWith the overview open: ${await watch(url)}`);
  console.log(`With no page open: ${await watch("about:blank")}`);
} finally {
  await browser.close();
}
