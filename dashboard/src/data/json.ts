// Users' JSON is never parsed: that would round 19.90 and large ids, and reorder or drop keys.

/** The index after the object or array that starts at `start`. */
function endOfValue(text: string, start: number): number {
  let [depth, quoted, index] = [0, false, start];
  do {
    const character = text[index++];
    if (character === "\\") index++;
    else if (character === '"') quoted = !quoted;
    else if (!quoted && (character === "{" || character === "[")) depth++;
    else if (!quoted && (character === "}" || character === "]")) depth--;
  } while (depth > 0 && index < text.length);
  return index;
}

/** Parses a reply, in which each payload stays the text that it was stored as. */
export function parseReply(text: string): unknown {
  const payload = /"(?:body|result|value|state|item)":\s*(?=[{[])/g;
  let [quoted, done] = ["", 0];
  while (payload.test(text)) {
    const start = payload.lastIndex;
    const end = endOfValue(text, start);
    quoted += text.slice(done, start) + JSON.stringify(text.slice(start, end));
    done = payload.lastIndex = end;
  }
  return JSON.parse(quoted + text.slice(done));
}

const deepestIndent = 20;

/** Changes only the white space between the tokens. */
export function indented(json: string): string {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, deepestIndent))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}
