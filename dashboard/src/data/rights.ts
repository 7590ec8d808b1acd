// What the token may do, so that nothing is offered that the node would refuse.

import { get } from "./api";
import { poll, type Polled } from "./poll";
import { Store, useStore } from "./store";

export const rights = new Store<Polled<{ operations: string[] }>>({});

export const watchRights = (): (() => void) =>
  poll(() => get<{ operations: string[] }>("/whoami"), (state) => rights.set(state), 5000);

/** Takes an `operationId` of the OpenAPI document. */
export function useRights(): (operation: string) => boolean {
  const { data } = useStore(rights);
  return (operation) => data?.operations.includes(operation) ?? false;
}
