import { App } from "muster-client";
import { Sandbox } from "muster-client/testing";

export const quietApp = () => new App({ logger: { info() {}, warn() {}, error() {} } });

export async function serving(t, app, options) {
  const sandbox = await Sandbox.start(app, options);
  t.after(() => sandbox.close());
  return sandbox;
}

export async function settingsOf(app, queue) {
  const words = (await app.client.call(["QCONFIG", queue])).map(String);
  return Object.fromEntries(words.flatMap((word, at) => (at % 2 ? [] : [[word, words[at + 1]]])));
}
