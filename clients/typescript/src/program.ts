// Finds the `muster` program.

import { existsSync } from "node:fs";
import { join } from "node:path";

/** $MUSTER_PROGRAM, else the one that this package brings, else a name for PATH to find. */
export function musterProgram(): string {
  const own = join(__dirname, "..", "bin", "muster");
  return process.env.MUSTER_PROGRAM || (existsSync(own) ? own : "muster");
}
