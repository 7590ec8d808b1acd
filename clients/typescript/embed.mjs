// Writes the modules of the lease thread into dist/broker/source.js, as one string. The thread then
// needs no file of its own, and no bundler or test runner can rewrite its code.

import { readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";

const inDist = (name) => new URL(`dist/${name}`, import.meta.url);
const names = new Set(["broker/main.js"]);
const modules = [];
for (const name of names) {
  const code = readFileSync(inDist(name), "utf8").replace(/require\("(\.[^"]+)"\)/g, (_, path) => {
    const needed = posix.join(posix.dirname(name), path);
    names.add(needed);
    return `load("${needed}")`;
  });
  modules.push(`"${name}"(exports) {\n${code}}`);
}
const source = `const modules = {${modules.join()}}, loaded = {};
function load(name) {
  if (!loaded[name]) modules[name](loaded[name] = {});
  return loaded[name];
}
load("broker/main.js");`;
writeFileSync(inDist("broker/source.js"), `exports.source = ${JSON.stringify(source)};\n`);
