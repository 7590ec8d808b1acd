// The signals that stop a worker.

/** Milliseconds. A terminal or a service manager signals every process, and npx passes its own on. */
const echo = 500;

/** Calls `listener` once for each time that someone asks this process to stop. */
export function onStopSignal(listener: (signal: NodeJS.Signals) => void, ...more: NodeJS.Signals[]): void {
  let last = -Infinity;
  for (const signal of ["SIGTERM", "SIGINT", ...more] as const) {
    process.on(signal, () => {
      if (performance.now() - last < echo) return;
      last = performance.now();
      listener(signal);
    });
  }
}
