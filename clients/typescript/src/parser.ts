// Reads RESP replies from the pieces in which they arrive.

import { MusterError } from "./errors.js";

/** A refusal is a value here, since an array may hold some. */
export type Reply = Uint8Array | number | null | MusterError | Reply[];

const longestLine = 64 * 1024;
const byte = (character: string): number => character.charCodeAt(0);
const [plus, minus, colon, dollar, star] = [byte("+"), byte("-"), byte(":"), byte("$"), byte("*")];
const [cr, zero] = [byte("\r"), byte("0")];

const empty = Buffer.alloc(0);

const notResp = (): Error => new Error("the answer is not RESP");

export class Parser {
  /** What has come of a line or a string that is not whole yet. */
  #pieces: Buffer[] = [];
  #missing = 0;
  /** The arrays that are not full yet, outermost first. */
  readonly #open: { items: Reply[]; size: number }[] = [];

  constructor(readonly deliver: (reply: Reply) => void) {}

  read(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#missing -= piece.length;
    if (this.#missing > 0) return;
    const data = this.#pieces.length > 1 ? Buffer.concat(this.#pieces) : piece;
    this.#missing = 0;
    const used = this.#parse(data);
    this.#pieces = used < data.length ? [data.subarray(used)] : [];
  }

  /** Returns how many bytes it has used. */
  #parse(data: Buffer): number {
    for (let at = 0; ; ) {
      let end = at;
      while (end < data.length && data[end] !== cr) end++;
      if (end - at > longestLine) throw notResp();
      let next = end + 2;
      if (next > data.length) return at;

      const kind = data[at];
      if (kind === plus) this.#add(data.subarray(at + 1, end));
      else if (kind === minus) this.#add(new MusterError(data.toString("utf8", at + 1, end)));
      else if (kind !== colon && kind !== dollar && kind !== star) throw notResp();
      else {
        const number = readInteger(data, at + 1, end);
        if (kind === colon) this.#add(number);
        else if (number < 0) this.#add(null);
        else if (kind === star && number === 0) this.#add([]);
        else if (kind === star) this.#open.push({ items: [], size: number });
        else if (next + number + 2 > data.length) {
          this.#missing = next + number + 2 - data.length;
          return at;
        } else {
          this.#add(number === 0 ? empty : data.subarray(next, next + number));
          next += number + 2;
        }
      }
      at = next;
    }
  }

  #add(reply: Reply): void {
    for (let array; (array = this.#open.at(-1)); reply = array.items) {
      if (array.items.push(reply) < array.size) return;
      this.#open.pop();
    }
    this.deliver(reply);
  }
}

function readInteger(data: Buffer, from: number, to: number): number {
  // Past 15 digits, adding them up would round more than once.
  if (data[from] === minus || to - from > 15) {
    const number = Number(data.toString("latin1", from, to));
    if (!Number.isInteger(number)) throw notResp();
    return number;
  }
  let number = 0;
  for (let at = from; at < to; at++) {
    const digit = (data[at] as number) - zero;
    if (digit < 0 || digit > 9) throw notResp();
    number = 10 * number + digit;
  }
  return number;
}
