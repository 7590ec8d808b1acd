// Checks a JSON list of Kubernetes objects against the API's schemas, and prints the faults.

import { readFileSync } from "node:fs";

// The validators let unknown fields pass, which `kubectl apply` does not. They look at every field
// that they know, so the unknown ones are those left unread.
function watched(value, path, unread) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item, index) => watched(item, `${path}/${index}`, unread));
  const fields = {};
  for (const [name, field] of Object.entries(value)) {
    unread.add(`${path}/${name}`);
    fields[name] = watched(field, `${path}/${name}`, unread);
  }
  return new Proxy(fields, {
    get(target, name) {
      unread.delete(`${path}/${String(name)}`);
      return target[name];
    },
  });
}

for (const object of JSON.parse(readFileSync(0, "utf8"))) {
  const models = await import(`kubernetes-models/${object.apiVersion}/${object.kind}`);
  const unread = new Set();
  try {
    models[object.kind].prototype.validate.call(watched(object, "", unread));
  } catch (refusal) {
    for (const error of refusal.errors) console.log(`${object.kind}${error.instancePath} ${error.message}`);
  }
  for (const path of unread) console.log(`${object.kind}${path} is unknown`);
}
