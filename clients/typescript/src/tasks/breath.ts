// A replay, or a loop that only reports its progress, could keep the event loop to itself for
// seconds, and other handlers need it. So such work stops for one turn of the loop now and then.

import { performance, setImmediate } from "../clock.js";

const longestStretch = 10;

let breathedAt = 0;

export const needsBreath = (): boolean => performance.now() - breathedAt > longestStretch;

export const breathe = (): Promise<void> =>
  new Promise((resolve) =>
    setImmediate(() => {
      breathedAt = performance.now();
      resolve();
    }),
  );
