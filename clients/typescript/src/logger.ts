// Where a client tells of failed jobs, abandoned handlers and outages.

/** The console, pino and winston all fit. Each call has one string. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

export const consoleLogger: Logger = {
  info: (message) => console.info(`muster: ${message}`),
  warn: (message) => console.warn(`muster: ${message}`),
  error: (message) => console.error(`muster: ${message}`),
};
