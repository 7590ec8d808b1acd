// A promise that knows whether anyone still listens to it.
//
// The loser of a `Promise.race` is never told that it has lost. Yet a lost await must not use up a
// later signal, and a lost sleep must not wake its task. The language leaves two traces, both in
// its specification:
//
// - `race`, `any` and `all` give one `resolve` or `reject` function to the `then` of each of their
//   promises. Once one of ours has called that function, the others have lost that listener.
// - `await` calls no `then`, but it reads `constructor`.
//
// Both are caught on this class's prototype. On a promise itself, or on `Promise.prototype`, they
// would make V8 leave its fast paths for every promise in the process.

type Callback = ((value: never) => unknown) | null | undefined;

interface Listener {
  /** What `then` returned. */
  next: Watched<unknown>;
  /** Set if the callbacks only settle another promise. Such a listener is attached when it is needed. */
  relay?: { onValue: Callback; onError: Callback; attach(): void };
}

/** The `resolve` and `reject` functions that have been called. */
const spent = new WeakSet<object>();

const isSpent = (callback: Callback): boolean => !!callback && spent.has(callback);

/** Whether it is a `resolve` or a `reject` of the engine's: those are native, and have no name. */
const isSettler = (callback: Callback): boolean =>
  typeof callback === "function" && callback.name === "" && String(callback).endsWith("{ [native code] }");

const ignore = (): void => {};

/** Who listens to a promise. */
export interface Audience {
  /** Whether it has ever had a listener. */
  readonly heard: boolean;
  /** Whether it had listeners, and each of them is known to have gone on without it. */
  isAbandoned(): boolean;
  /** Called when it gains a listener. */
  onListener?: () => void;
}

export class Watched<T> extends Promise<T> implements Audience {
  onListener?: () => void;

  readonly #resolve: (value: T) => void;
  readonly #reject: (error: unknown) => void;
  #settled = false;
  #heard = false;
  #awaits = 0;
  #listeners?: Set<Listener>;
  /** If `then` made this one: makes it a listener of its source again. */
  #rejoin?: () => void;

  /** Set while the engine reads `constructor` for one of our own calls. */
  static #ownCall = false;

  static {
    Object.defineProperty(this.prototype, "constructor", {
      get(this: object) {
        if (!Watched.#ownCall && #awaits in this) this.#awaited();
        return Promise;
      },
    });
  }

  /** Settles as the promise that `begin` returns. If it rejects before anyone listens, Node does not exit. */
  static of<T>(begin: (audience: Audience) => Promise<T>): Watched<T> {
    const watched = new Watched<T>();
    watched.#follow(begin(watched));
    return watched;
  }

  private constructor() {
    let resolve!: (value: T) => void, reject!: (error: unknown) => void;
    super((onValue, onError) => {
      resolve = onValue;
      reject = onError;
    });
    this.#resolve = resolve;
    this.#reject = reject;
  }

  get heard(): boolean {
    return this.#heard;
  }

  isAbandoned(): boolean {
    for (const listener of this.#listeners ?? []) {
      const { next, relay } = listener;
      const lost = next.#heard ? next.isAbandoned() : isSpent(relay?.onValue) || isSpent(relay?.onError);
      if (lost) this.#listeners?.delete(listener);
    }
    return this.#heard && this.#awaits === 0 && !this.#listeners?.size;
  }

  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const next = new Watched<A | B>();
    const listener: Listener = { next: next as Watched<unknown> };
    if (isSettler(onValue) && (!onError || isSettler(onError))) {
      // A combinator has just read `constructor` too, which was no `await`.
      if (this.#awaits > 0 && Watched.#lastRead === this) this.#awaits--;
      // Attached now, a relay could never be let go, and a promise that is raced in a loop would grow.
      const attach = (): void => {
        listener.relay = next.#rejoin = undefined;
        next.#follow(this.#attach(spending(onValue), spending(onError)));
      };
      listener.relay = { onValue, onError, attach };
    } else {
      next.#follow(this.#attach(onValue, onError));
    }
    Watched.#lastRead = undefined;
    next.#rejoin = () => this.#add(listener);
    this.#add(listener);
    return next;
  }

  /** The engine's own would read `constructor`, and so pass for an `await`. */
  override finally(action?: (() => unknown) | null): Promise<T> {
    return this.then(
      async (value) => (await action?.(), value),
      async (error) => (await action?.(), Promise.reject(error)),
    );
  }

  /** The one whose `constructor` has been read, if nothing has happened since. */
  static #lastRead?: object;

  /** Says that the handler has settled, so that a `then` from now on belongs to no earlier read. */
  static forgetRead(): void {
    Watched.#lastRead = undefined;
  }

  #awaited(): void {
    if (this.#settled) return;
    this.#awaits++;
    Watched.#lastRead = this;
    this.#listened();
  }

  #add(listener: Listener): void {
    if (this.#settled) return listener.relay?.attach();
    (this.#listeners ??= new Set()).add(listener);
    this.#listened();
  }

  #listened(): void {
    this.#heard = true;
    this.#rejoin?.();
    this.onListener?.();
  }

  #attach<A, B>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    Watched.#ownCall = true;
    const attached = super.then(onValue, onError);
    Watched.#ownCall = false;
    return attached;
  }

  #follow(outcome: Promise<T>): void {
    outcome.then(
      (value) => {
        this.#resolve(value);
        this.#settle();
      },
      (error) => {
        this.#attach(undefined, ignore);
        this.#reject(error);
        this.#settle();
      },
    );
  }

  #settle(): void {
    const listeners = this.#listeners;
    this.#settled = true;
    this.#listeners = this.#rejoin = this.onListener = undefined;
    if (listeners) for (const { relay } of listeners) relay?.attach();
  }
}

function spending<V, R>(settler: ((value: V) => R) | null | undefined): ((value: V) => R) | undefined {
  if (!settler) return undefined;
  return (value) => {
    spent.add(settler);
    return settler(value);
  };
}
