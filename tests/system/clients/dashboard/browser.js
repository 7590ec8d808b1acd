// What every visit to the dashboard shares. Each takes CHROMIUM and a FOLDER for its screenshots as
// arguments, and what test_dashboard.py has prepared in SCENE.

import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [executablePath, folder] = process.argv.slice(2);
export const scene = JSON.parse(process.env.SCENE);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const viewport = { width: 1360, height: 860 };
export const page = await browser.newPage({ viewport, colorScheme: "light" });
page.setDefaultTimeout(60_000);

const complaints = [];
page.on("pageerror", (error) => complaints.push(error));
page.on("console", (message) => /Content Security Policy/.test(message.text()) && complaints.push(message.text()));
page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || complaints.push(request.url()));

export const spelled = scene.hostile.replace("\u001b", "\\u{1b}").replace("\u202e", "\\u{202e}");
export const main = page.locator("main");
export const dialog = page.getByRole("dialog");
export const sees = (text) => page.getByText(text).first().waitFor();
export const seesRow = (name) => main.getByRole("row", { name }).first().waitFor();
export const press = (name, within = main) => within.getByRole("button", { name, exact: true }).click();
export const visit = (name) => page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
export const open = (view, query = {}) => page.goto(`${scene.url}#/${view}?${new URLSearchParams(query)}`);
export const shoot = (name) => page.screenshot({ path: `${folder}/${name}.png` });

export async function shootInBothThemes(name) {
  await shoot(name);
  await press("Dark theme", page);
  await shoot(`${name}-dark`);
  await press("Light theme", page);
}

export async function fitsAPhone(name) {
  await page.setViewportSize({ width: 390, height: 860 });
  await page.screenshot({ path: `${folder}/${name}-narrow.png`, fullPage: true });
  await page.waitForFunction(() => globalThis.document.documentElement.scrollWidth <= globalThis.innerWidth);
  await page.setViewportSize(viewport);
}

/** Asks the node as its admin. */
export async function api(method, route, data) {
  const reply = await fetch(`${scene.url}v1/${route}`, {
    method, body: JSON.stringify(data), headers: { Authorization: `Bearer ${scene.token}`, "Content-Type": "application/json" },
  });
  assert.ok(reply.ok, await reply.clone().text());
  return reply.json();
}

export async function signIn(token) {
  await page.getByLabel("Token").fill(token);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

export async function act(label, outcome, fill = async () => {}) {
  await press(label);
  await fill();
  await press(label, dialog);
  await sees(outcome);
}

export async function find(text) {
  await page.getByRole("search").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

export async function seesAsText(text) {
  await sees(text);
  assert.equal(await main.locator("img, script").count(), 0);
  assert.doesNotMatch(await main.innerText(), /\p{Bidi_Control}/u);
}

export async function run(steps) {
  try {
    for (const [title, step] of Object.entries(steps)) {
      console.error(title);
      await step();
    }
    assert.deepEqual(complaints, []);
  } catch (error) {
    console.error(complaints, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}
