import { render, type ComponentType } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { challenge, get, path, token } from "./data/api";
import { census, startCensus } from "./data/census";
import { useStore } from "./data/store";
import { short } from "./format";
import { ActorPage } from "./pages/actor";
import { Actors } from "./pages/actors";
import { ClusterPage } from "./pages/cluster";
import { Cron } from "./pages/cron";
import { JobPage } from "./pages/job";
import { Jobs } from "./pages/jobs";
import { Overview } from "./pages/overview";
import { QueuePage } from "./pages/queue";
import { Queues } from "./pages/queues";
import { Topics } from "./pages/topics";
import { Tree } from "./pages/tree";
import { Overlays } from "./parts/actions";
import { Problem } from "./parts/basics";
import { Icon } from "./parts/icon";
import { go, link, route, type Route } from "./route";
import { theme, toggleTheme } from "./theme";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/parts.css";

const sections = {
  overview: "Overview", queues: "Queues", jobs: "Jobs", actors: "Actors", topics: "Topics", cron: "Cron",
  tree: "Supervision", cluster: "Cluster",
};

const pages = new Map<string, ComponentType<Route>>(Object.entries({
  queues: Queues, queue: QueuePage, jobs: Jobs, job: JobPage, actors: Actors, actor: ActorPage,
  topics: Topics, cron: Cron, tree: Tree, cluster: ClusterPage,
}));

function Finder() {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function focus(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).matches("input:not([type=checkbox])")) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const name = input.current?.value.trim() ?? "";
    const [id] = /^D-[0-9a-f]{8}-\w{24}-[0-9a-f]{4}/.exec(name) ?? [];
    if (id) go("job", { id });
    else if (!name) go("queues");
    else get(path`/queues/${name}`).then(() => go("queue", { name }), () => go("queues", { name }));
    (event.target as HTMLFormElement).reset();
  }

  return (
    <form class="finder" role="search" onSubmit={submit}>
      <Icon name="search" />
      <input ref={input} aria-label="Job id or queue" placeholder="Job id or queue" autocomplete="off" />
      <kbd>/</kbd>
    </form>
  );
}

function signOut(): void {
  token.set("");
  location.reload();
}

function Sidebar({ page }: { page: string }) {
  const { data, error } = useStore(census);
  const dead = data?.dead ?? 0;
  const other = useStore(theme) === "dark" ? "Light" : "Dark";
  return (
    <aside>
      <a class="brand" href={link("overview")}><img src="icon.svg" alt="" />Muster</a>
      <Finder />
      <nav aria-label="Sections">
        {(Object.keys(sections) as (keyof typeof sections)[]).map((name) => (
          <a href={link(name)} aria-current={(name === page || name === `${page}s`) && "page"}>
            <Icon name={name} />
            {sections[name]}
            {name === "jobs" && dead > 0 && <span class="badge dead">{short(dead)} dead</span>}
          </a>
        ))}
      </nav>
      <footer>
        <button class="quiet" onClick={toggleTheme}><Icon name="theme" />{other} theme</button>
        {token.value && <button class="quiet" onClick={signOut}><Icon name="lock" />Sign out</button>}
        <span><i class={`swatch ${error ? "dead" : data ? "succeeded" : "cancelled"}`} />{error ? "Out of date" : data ? "Live" : "Connecting"}</span>
      </footer>
    </aside>
  );
}

function Dashboard() {
  const current = useStore(route);
  const main = useRef<HTMLElement>(null);
  const Shown = pages.get(current.page) ?? Overview;
  // A search keeps its form, and the focus in it. Anything else starts afresh, as a new page would.
  const identity = ["jobs", "actors"].includes(current.page) ? current.page : link(current.page, current.query);
  useEffect(startCensus, []);
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [identity]);
  return (
    <>
      <Sidebar page={current.page} />
      <main ref={main} tabIndex={-1}><Shown key={identity} {...current} /></main>
      <Overlays />
    </>
  );
}

function SignIn({ refusal }: { refusal: string }) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    token.set((new FormData(event.target as HTMLFormElement).get("token") as string).trim());
    challenge.set(null);
  }
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1 class="brand"><img src="icon.svg" alt="" />Muster</h1>
      <p class="muted">This node asks for a token. A reader's can look, and an admin's can also act.</p>
      <label>Token<input name="token" type="password" required pattern="[ -~]+" ref={(input) => input?.focus()} /></label>
      <Problem error={refusal ? new Error(refusal) : undefined} />
      <button class="primary">Sign in</button>
    </form>
  );
}

function App() {
  const refusal = useStore(challenge);
  return refusal === null ? <Dashboard /> : <SignIn refusal={refusal} />;
}

render(<App />, document.getElementById("app") as HTMLElement);
