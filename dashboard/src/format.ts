const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value: number): string => whole.format(value);
export const short = (value: number): string => compact.format(value);
export const perSecond = (perMinute: number): string => short(perMinute / 60);
export const percent = (share: number): string => (share > 0 && share < 0.001 ? "<0.1%" : `${Number((100 * share).toFixed(1))}%`);
export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const timeUnits = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]] as const;

export function duration(ms: number): string {
  const [unit, size] = timeUnits.find(([, size]) => ms >= size) ?? ["ms", 1];
  return `${Number((ms / size).toFixed(ms < 10 * size ? 1 : 0))} ${unit}`;
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function relative(at: number): string {
  const ahead = at - Date.now();
  if (Math.abs(ahead) < 1000) return "now";
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

const clockFace = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;

export function clockTime(at: number, timeZone: string): string {
  try {
    return new Date(at).toLocaleString("en-GB", { ...clockFace, second: at % 60_000 >= 1000 ? "2-digit" : undefined, timeZone });
  } catch {
    return new Date(at).toUTCString(); // The node may know a zone that this browser does not.
  }
}

/** Spells out the characters that would hide text, or turn it round. */
export const visible = (text: string): string =>
  text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);

/** The line that tells most of an error. It is a part of the error, so a search for it finds the job. */
export function gist(error: string): string {
  const lines = error.trim().split(/\r?\n/);
  const isOutput = /(^|: )(exit code|signal) \w+: |Traceback \(most recent call last\)/.test(lines[0] ?? "");
  // Python names the exception below its frames, and JavaScript above. Other programs end with their complaint.
  const pythonFrame = lines.findLastIndex((line) => line.startsWith('  File "'));
  const scriptFrame = lines.findIndex((line) => line.startsWith("    at "));
  const telling =
    !isOutput ? lines[0]
    : pythonFrame >= 0 ? lines.slice(pythonFrame).find((line) => /^\S/.test(line))
    : lines[scriptFrame - 1];
  return [...(telling ?? lines.at(-1) ?? "").trim().slice(0, 240)].slice(0, 120).join("");
}

/** What to search for, given an error as it was shown: its longest part in which nothing was left out or replaced. */
export const searchable = (shown: string): string =>
  shown
    .replace(/\\u\{([0-9a-f]{1,4})\}/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .split(/[…\ufffd]/)
    .reduce((longest, part) => (part.length > longest.length ? part : longest));
