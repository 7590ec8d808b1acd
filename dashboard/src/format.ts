const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value: number): string => whole.format(value);
export const short = (value: number): string => compact.format(value);
export const perSecond = (perMinute: number): string => short(perMinute / 60);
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

/** Spells out the characters that would hide text, or turn it round. */
export const visible = (text: string): string =>
  text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);

/** An error in one line. That of a command is its exit and the end of stderr, whose last line tells most. */
export function gist(error: string): string {
  const lines = error.trim().split(/\r?\n/);
  const [exit] = /^(exit code|signal) \w+: /.exec(error) ?? [];
  return (exit && lines.length > 1 ? exit + lines.at(-1) : (lines[0] ?? "")).slice(0, 300);
}

/** The random part: ids begin alike, and end alike. */
export const shortId = (id: string): string => id.slice(11, 22);
