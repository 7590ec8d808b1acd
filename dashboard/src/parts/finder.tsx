// The search box of the sidebar, which takes anything that the dashboard shows as a name.

import { useLayoutEffect, useRef } from "preact/hooks";
import { get, orNull, path } from "../data/api";
import { rank } from "../data/census";
import { firstJobs } from "../data/search";
import { isShortId, wholeId } from "../data/short-ids";
import { link } from "../route";
import { Icon } from "./icon";

async function addressOf(name: string): Promise<string> {
  const id = /^D-[0-9a-f]{8}-\w{24}-[0-9a-f]{4}/.exec(name)?.[0] ?? wholeId(name);
  if (id) return link("job", { id });
  if (!name) return link("queues");
  const message = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/i.test(name) && await orNull(get<{ id: string }>(path`/jobs/${name}`));
  if (message) return link("job", { id: message.id });
  if (await orNull(get(path`/queues/${name}`))) return link("queue", { name });
  for (const filter of [{ name }, { key: name }, { tenant: name }]) {
    if ((await firstJobs(filter, 1)).length > 0) return link("jobs", filter);
  }
  return isShortId(name) && (await rank({ name, count: 0 })).matching === 0 ? link("jobs", { id: name }) : link("queues", { name });
}

export function Finder() {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    function focus(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).matches("input:not([type=checkbox]), textarea")) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const name = input.current?.value.trim() ?? "";
    void addressOf(name).catch(() => link("queues", { name })).then((address) => (location.hash = address));
    (event.target as HTMLFormElement).reset();
    document.querySelector("main")?.focus({ preventScroll: true });
  }

  return (
    <form class="finder" role="search" onSubmit={submit}>
      <Icon name="search" />
      <input ref={input} aria-label="A queue, or a job's id, name, key or tenant" placeholder="Job, queue, key…" autocomplete="off" />
      <kbd>/</kbd>
    </form>
  );
}
