/** Repeats `act` in that many loops, at least once in each, until the time is up. */
export async function repeat(loops, seconds, act) {
  const times = [];
  const began = performance.now();
  async function loop() {
    do {
      const before = performance.now();
      await act();
      times.push(performance.now() - before);
    } while (performance.now() - began < seconds * 1000);
  }
  await Promise.all(Array.from({ length: loops }, loop));
  const perSecond = (times.length * 1000) / (performance.now() - began);
  times.sort((a, b) => a - b);
  const percentile = (share) => times[Math.floor(times.length * share)];
  return { perSecond, p50: percentile(0.5), p99: percentile(0.99) };
}

/** Prints the figures as JSON, and ends the process with its workers. */
export function finish(figures) {
  process.stdout.write(`${JSON.stringify(figures)}\n`, () => process.exit(0));
}
