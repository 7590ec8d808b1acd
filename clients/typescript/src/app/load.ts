// Finds the application that a command line names.

import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { App } from "./app.js";

/** A mistake in the command, for which a stack says nothing. */
export class UsageError extends Error {}

/** `target` is FILE or FILE:EXPORT. Without a name, the file must export just one App. */
export async function loadApp(target: string): Promise<App> {
  const [, file = target, name] = /^(.+):([\w$]+)$/.exec(target) ?? [];
  const path = resolve(file);
  if (!existsSync(path) || !statSync(path).isFile()) throw new UsageError(`there is no file ${path}`);

  const loaded = await load(path);
  // What CommonJS exports is under `default`.
  const exported: Record<string, unknown> = { ...loaded, ...(loaded.default instanceof App ? {} : Object(loaded.default)) };
  const found = Object.keys(exported).filter((each) => exported[each] instanceof App && (name ?? each) === each);
  if (found[0] === undefined) {
    const hasCopy = Object.values(exported).some((each) => !(each instanceof App) && each?.constructor?.name === "App");
    if (hasCopy) throw new UsageError(`${file} uses another copy of muster-client; run the muster-node of that copy`);
    throw new UsageError(`${file} exports no App${name ? ` named '${name}'` : "; add: export const app = new App()"}`);
  }
  if (new Set(found.map((each) => exported[each])).size > 1)
    throw new UsageError(`${file} exports several Apps (${found.join(", ")}); name one, as in ${file}:${found[0]}`);
  return exported[found[0]] as App;
}

async function load(path: string): Promise<Record<string, unknown>> {
  try {
    return (await import(pathToFileURL(path).href)) as Record<string, unknown>;
  } catch (error) {
    if ((error as NodeJS.ErrnoException | undefined)?.code !== "ERR_UNKNOWN_FILE_EXTENSION") throw error;
    // A loader that came by --require, such as ts-node's, serves only `require`.
    const required = createRequire(path);
    if (".ts" in required.extensions) return { default: required(path) };
    throw new UsageError(`${(error as Error).message}; compile it, or name a loader, as in NODE_OPTIONS="--import tsx"`);
  }
}
