// Hooks that keep a page up to date.
import delay from 'delay';
import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { Dogwatch, Feature, Operation, Session } from '../client/index.js';

export interface Connection {
  api: Dogwatch;
  session: Session;
}

export const ServerContext = createContext<Connection | null>(null);

export function useServer(): Connection & { mayWrite: boolean; mayAdopt: boolean } {
  const connection = useContext(ServerContext);
  if (!connection) throw new Error('useServer must be called inside a ServerContext provider.');
  const mayWrite = connection.session.role === 'operator';
  return { ...connection, mayWrite, mayAdopt: mayWrite && connection.session.staff };
}

export function useFeature(core: string, feature: Feature): boolean {
  return useServer().session.cores.some(({ name, features }) => name === core && features.includes(feature));
}

export interface Polled<T> {
  /** The result of the last successful read. It is kept after an error, and dropped when `inputs` change. */
  value?: T;
  error?: unknown;
  refresh: () => void;
}

/** Reads now, and again `intervalMs` after each response, while the tab is visible. */
export function usePolling<T>(
  read: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  intervalMs = 3000,
): Polled<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ key?: string; value?: T; error?: unknown }>({});
  const [refreshCount, setRefreshCount] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    async function poll(): Promise<never> {
      for (;;) {
        const result = await read(signal).then(
          (value) => ({ value, error: undefined }),
          (error: unknown) => ({ error }),
        );
        signal.throwIfAborted();
        setState((before) => ({ ...(before.key === key && before), ...result, key }));
        await delay(intervalMs, { signal });
        while (document.hidden) await delay(500, { signal });
      }
    }
    poll().catch(() => undefined);
    return () => controller.abort();
  }, [key, refreshCount]);
  return { ...(state.key === key && state), refresh: () => setRefreshCount((count) => count + 1) };
}

/** The newest state of an operation, from the API's long poll or from the page's own reads. */
export function useOperation(seen: Operation): Operation {
  const { api } = useServer();
  const [watched, setWatched] = useState(seen);
  const hidden = useHidden();
  useEffect(() => {
    // A browser opens at most six connections to a host, and background tabs must not use them up.
    if (hidden) return undefined;
    const controller = new AbortController();
    async function watch(): Promise<void> {
      for await (const operation of api.watch(seen, { signal: controller.signal })) setWatched(operation);
    }
    // Ignore the error, because the page's own polling gets the same error and shows it.
    watch().catch(() => undefined);
    return () => controller.abort();
  }, [seen.id, hidden]);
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
