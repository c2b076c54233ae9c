// Hooks that keep a page up to date.
import delay from 'delay';
import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import {
  type Dogwatch,
  DogwatchError,
  type Feature,
  type Operation,
  type Permission,
  type Session,
} from '../client/index.js';

const POLL_INTERVAL_MS = 3000;
/** Longer than a read takes while no Temporal worker answers. */
const OVERDUE_AFTER_MS = 4000;

export interface Connection {
  api: Dogwatch;
  session: Session;
}

export const ServerContext = createContext<Connection | null>(null);

export function useServer(): Connection & { may: (permission: Permission) => boolean } {
  const connection = useContext(ServerContext);
  if (!connection) throw new Error('useServer must be called inside a ServerContext provider.');
  return { ...connection, may: (permission) => connection.session.permissions.includes(permission) };
}

export function useFeature(core: string, feature: Feature): boolean {
  return useServer().session.cores.some(({ name, features }) => name === core && features.includes(feature));
}

/** Whether the same request may succeed later. */
export function isOutage(error: unknown): boolean {
  return error instanceof DogwatchError && error.passing;
}

export interface Polled<T> {
  /** The result of the last successful read. It is kept after an error, and dropped when `inputs` change. */
  value?: T;
  /** When that read began. */
  readAt?: number;
  error?: unknown;
  /** A read has been under way for several seconds. */
  overdue?: boolean;
  refresh: () => void;
}

/**
 * Reads now, and again `intervalMs` after each response, while the tab is visible. With `Infinity`, one response is
 * enough. During an outage it reads at least every few seconds, so that the error ends with the outage.
 */
export function usePolling<T>(
  read: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  intervalMs = POLL_INTERVAL_MS,
): Polled<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'> & { key?: string }>({});
  const [refreshCount, setRefreshCount] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    function update(change: typeof state): void {
      if (!signal.aborted) setState((before) => ({ ...(before.key === key && before), ...change, key }));
    }
    async function poll(): Promise<void> {
      for (;;) {
        const readAt = Date.now();
        const timer = setTimeout(() => update({ overdue: true }), OVERDUE_AFTER_MS);
        const result = await read(signal).then(
          (value) => ({ value, readAt, error: undefined }),
          (error: unknown) => ({ error }),
        );
        clearTimeout(timer);
        update({ ...result, overdue: false });
        const pause = isOutage(result.error) ? Math.min(intervalMs, POLL_INTERVAL_MS) : intervalMs;
        if (pause === Infinity) return;
        await delay(pause, { signal });
        while (document.hidden) await delay(500, { signal });
      }
    }
    poll().catch(() => undefined);
    return () => controller.abort();
  }, [key, refreshCount, intervalMs]);
  return { ...(state.key === key && state), refresh: () => setRefreshCount((count) => count + 1) };
}

/** The newest state of an operation, from the page's own reads, or from the API's long poll if it is `live`. */
export function useOperation(seen: Operation, live: boolean): Operation {
  const { api } = useServer();
  const [watched, setWatched] = useState(seen);
  const hidden = useHidden();
  useEffect(() => {
    // A browser opens at most six connections to a host, and background tabs must not use them up.
    if (hidden || !live) return undefined;
    const controller = new AbortController();
    async function watch(): Promise<void> {
      for await (const operation of api.watch(seen, { signal: controller.signal })) setWatched(operation);
    }
    // Ignore the error, because the page's own polling gets the same error and shows it.
    watch().catch(() => undefined);
    return () => controller.abort();
  }, [seen.id, hidden, live]);
  return watched.id === seen.id && watched.revision > seen.revision ? watched : seen;
}

function useHidden(): boolean {
  const [hidden, setHidden] = useState(document.hidden);
  useEffect(() => {
    const update = (): void => setHidden(document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return hidden;
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const ticker = setInterval(() => setNow(Date.now()), 500);
    return () => clearInterval(ticker);
  }, []);
  return now;
}

/** Runs one request at a time for a button or a form, and keeps its error. */
export function useAction(): { busy: boolean; error?: unknown; run: (action: () => Promise<void>) => void } {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const running = useRef(false);
  function run(action: () => Promise<void>): void {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    void action()
      .then(
        () => setState({ busy: false }),
        (error: unknown) => setState({ busy: false, error }),
      )
      .finally(() => (running.current = false));
  }
  return { ...state, run };
}
