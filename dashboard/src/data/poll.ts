import { useEffect, useState } from "preact/hooks";
import { Store } from "./store";

/** Counts the changes made from this page, after each of which all is read again at once. */
export const changes = new Store(0);

export interface Polled<T> {
  data?: T;
  error?: Error;
}

const patience = 4000;
const overdue = new Error("The node is slow to answer.");

/**
 * Loads again and again until the returned function is called. It rests for at least three times
 * as long as a load took, so that a large cluster is not kept busy, and while the tab is hidden.
 */
export function poll<T>(load: () => Promise<T>, show: (state: Polled<T>) => void, every = 2000): () => void {
  let [turn, timer] = [0, 0];
  let data: T | undefined;

  async function run(): Promise<void> {
    clearTimeout(timer);
    const [mine, began] = [++turn, performance.now()];
    timer = setTimeout(() => show({ data, error: overdue }), patience);
    const state: Polled<T> = await load().then((data) => ({ data }), (error: Error) => ({ data, error }));
    if (mine !== turn) return;
    clearTimeout(timer);
    data = state.data;
    show(state);
    const rest = state.error ? every : Math.max(every, 3 * (performance.now() - began));
    timer = setTimeout(resume, rest);
  }

  const resume = () => void (document.hidden || run());
  const unsubscribe = changes.subscribe(() => void run());
  document.addEventListener("visibilitychange", resume);
  void run();
  return () => {
    turn++;
    clearTimeout(timer);
    unsubscribe();
    document.removeEventListener("visibilitychange", resume);
  };
}

export function usePoll<T>(load: () => Promise<T>, inputs: unknown[] = [], every?: number): Polled<T> {
  const [state, setState] = useState<Polled<T>>({});
  useEffect(() => poll(load, setState, every), inputs);
  return state;
}
