import { join } from "node:path";

/** The thread's program. In the package, `embed.mjs` puts its whole text here, so that it outlives a bundler. */
export const source = `require(${JSON.stringify(join(__dirname, "main.js"))})`;
