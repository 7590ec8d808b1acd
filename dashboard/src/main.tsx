import { render, type ComponentType } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Overlays } from "./actions/dialog";
import { challenge, signIn, token } from "./data/api";
import { census, startCensus } from "./data/census";
import { rights, useRights, watchRights } from "./data/rights";
import { useStore } from "./data/store";
import { short } from "./format";
import { ActorPage } from "./pages/actor";
import { Actors } from "./pages/actors";
import { ClusterPage } from "./pages/cluster";
import { Cron, SchedulePage } from "./pages/cron";
import { JobPage } from "./pages/job";
import { Jobs } from "./pages/jobs";
import { Overview } from "./pages/overview";
import { QueuePage } from "./pages/queue";
import { Queues } from "./pages/queues";
import { Topics } from "./pages/topics";
import { Tree } from "./pages/tree";
import { WorkerPage, Workers } from "./pages/workers";
import { Problem } from "./parts/basics";
import { Finder } from "./parts/finder";
import { Icon } from "./parts/icon";
import { link, route, type Route } from "./route";
import { theme, toggleTheme } from "./theme";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/parts.css";

/** Each with its title, and the operation without which it has nothing to show. */
const sections = {
  overview: ["Overview", "rankQueues"],
  queues: ["Queues", "rankQueues"],
  jobs: ["Jobs", "listJobs"],
  workers: ["Workers", "listWorkers"],
  actors: ["Actors", "listActors"],
  topics: ["Topics", "listTopics"],
  cron: ["Cron", "listSchedules"],
  tree: ["Supervision", "getTree"],
  cluster: ["Cluster", "getCluster"],
} as const;

const pages = new Map<string, ComponentType<Route>>(Object.entries({
  queues: Queues, queue: QueuePage, jobs: Jobs, job: JobPage, workers: Workers, worker: WorkerPage, actors: Actors,
  actor: ActorPage, topics: Topics, cron: Cron, schedule: SchedulePage, tree: Tree, cluster: ClusterPage,
}));

function Sidebar({ page }: { page: string }) {
  const [may, counts, known] = [useRights(), useStore(census), useStore(rights)];
  const { data, error } = may("rankQueues") ? counts : known;
  const dead = counts.data?.dead ?? 0;
  const offered = (Object.keys(sections) as (keyof typeof sections)[]).filter((name) => may(sections[name][1]));
  const section = page === "schedule" ? "cron" : page in sections ? page : `${page}s`;
  const other = useStore(theme) === "dark" ? "Light" : "Dark";
  return (
    <aside>
      <a class="brand" href={link("overview")}><img src="icon.svg" alt="" />Muster</a>
      <Finder />
      <nav aria-label="Sections">
        {offered.map((name) => (
          <a href={link(name)} aria-current={name === section && "page"}>
            <Icon name={name} />
            {sections[name][0]}
            {name === "jobs" && dead > 0 && <span class="badge dead">{short(dead)} dead</span>}
          </a>
        ))}
      </nav>
      <footer>
        <button class="quiet" onClick={toggleTheme}><Icon name="theme" />{other} theme</button>
        {token && <button class="quiet" onClick={() => signIn("")}><Icon name="lock" />Sign out</button>}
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
  const identity = current.page in sections ? current.page : link(current.page, current.query);
  useEffect(startCensus, []);
  useEffect(watchRights, []);
  // Before the page is drawn, or it would take the focus from someone who has begun to type.
  useLayoutEffect(() => {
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
    signIn((new FormData(event.target as HTMLFormElement).get("token") as string).trim());
  }
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1 class="brand"><img src="icon.svg" alt="" />Muster</h1>
      <p class="muted">This node asks for a token. The dashboard offers what that token may do.</p>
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
