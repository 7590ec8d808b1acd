// Bundles src/ into dist/, which CMake embeds in the program.

import { mkdirSync, readFileSync, writeFileSync, existsSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const licence = (name) => readFileSync(`${here}/node_modules/${name}/LICENSE`, "utf8");

const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: ["src/index.html", "src/icon.svg", "src/main.tsx"],
  loader: { ".html": "copy", ".svg": "copy" },
  footer: { js: ["preact", "uplot"].map((name) => `/*! ${name}\n${licence(name)}*/`).join("\n") },
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  write: false,
});

// A file that is left alone has no C++ compiled again.
for (const { path, contents } of outputFiles) {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path) || !readFileSync(path).equals(contents)) writeFileSync(path, contents);
}
