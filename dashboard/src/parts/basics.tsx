// The small parts that every page is made of. Users' text only ever becomes a text node.

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Polled } from "../data/poll";
import { shorten } from "../data/short-ids";
import type { Job } from "../data/types";
import { number, relative, visible } from "../format";
import { adjust, link, type Route } from "../route";
import { Icon, type IconName } from "./icon";

interface Parent {
  children?: ComponentChildren;
}

export function Page(props: Parent & { title: string; above?: ComponentChildren; tools?: ComponentChildren }) {
  const title = visible(props.title);
  useEffect(() => void (document.title = `${title} · Muster`), [title]);
  return (
    <>
      <header class="page-head">
        <div>
          <div class="above">{props.above}</div>
          <h1>{title}</h1>
        </div>
        <div class="tools">{props.tools}</div>
      </header>
      {props.children}
    </>
  );
}

export const Card = ({ title, tools, children }: Parent & { title?: ComponentChildren; tools?: ComponentChildren }) => (
  <section class="card">
    {title && (
      <header>
        <h2>{title}</h2>
        <div class="tools">{tools}</div>
      </header>
    )}
    {children}
  </section>
);

export const Empty = ({ icon, title, command, children }: Parent & { icon: IconName; title: string; command?: string }) => (
  <div class="empty">
    <Icon name={icon} />
    <h3>{title}</h3>
    <p>{children}</p>
    {command && <code>{command}</code>}
  </div>
);

export const Problem = ({ error, stale }: { error?: Error; stale?: boolean }) =>
  error ? (
    <p class="notice dead" role="alert">
      <Icon name="alert" />
      <span>{visible(error.message)} {stale && "What is shown may be out of date."}</span>
    </p>
  ) : null;

/** Keeps the last good answer on the screen while the node gives none. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <Problem error={from.error} stale={from.data !== undefined} />
      {from.data !== undefined ? children(from.data) : !from.error && <p class="loading" role="status">Loading…</p>}
    </>
  );
}

/** `tone` is the status whose colour it takes. */
export const Badge = ({ tone, children = tone }: Parent & { tone: string }) => <span class={`badge ${tone}`}>{children}</span>;

export const JobBadge = ({ job }: { job: Job }) =>
  job.parked ? <Badge tone="dead">parked</Badge>
  : job.status === "scheduled" && job.error ? <Badge tone="warning">retrying</Badge>
  : <Badge tone={job.status} />;

export const Text = ({ children }: { children: string }) => <bdi>{visible(children)}</bdi>;

export const Count = ({ value, tone = "", href }: { value: number; tone?: string; href?: string }) =>
  value === 0 ? <span class="zero">0</span> : <a class={`count ${tone}`} href={href}>{number(value)}</a>;

export const Time = ({ at }: { at: number }) => (
  <time dateTime={new Date(at).toISOString()} title={new Date(at).toString()}>{relative(at)}</time>
);

export const QueueLink = ({ name }: { name: string }) => (
  <a class="name" href={link("queue", { name })}>{name ? <Text>{name}</Text> : <i>no name</i>}</a>
);

export const ActorLink = ({ queue, name }: { queue: string; name: string }) => (
  <a class="name" href={link("actor", { queue, key: name })}><Text>{name}</Text></a>
);

export const WorkerLink = ({ name }: { name: string }) => <a class="name" href={link("worker", { name })}><Text>{name}</Text></a>;

export const JobLink = ({ id }: { id: string }) => <a class="id" href={link("job", { id })} title={id}>{shorten(id)}</a>;

/** What is typed goes to the address, as `name`. */
export const NameFilter = ({ route, label = "Filter by name" }: { route: Route; label?: string }) => (
  <input type="search" aria-label={label} placeholder={label} value={route.query.name ?? ""}
    onInput={(event) => adjust(route, { name: event.currentTarget.value || undefined, page: undefined })} />
);

export const hasPart = (text: string, part = ""): boolean => text.toLowerCase().includes(part.toLowerCase());

/** Those without a value are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(([name, value]) => value ? (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{typeof value === "string" ? <Text>{value}</Text> : value}</dd>
      </div>
    ) : null)}
  </dl>
);
