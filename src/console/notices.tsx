// The statements that tell the user how far a page can be trusted, and what they may do on it.
import delay from 'delay';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { warningsOf } from '../client/display/fleet.js';
import { DogwatchError } from '../client/index.js';
import { ErrorNotice, messageOf, Time } from './components.js';
import { isOutage, type Polled, usePolling, useServer } from './hooks.js';

/** How often the console asks whether an outage is over. An action's error is shown for at least this long. */
const OUTAGE_CHECK_MS = 5000;

/** Lists need no Temporal worker, so without this notice a fleet that nothing supervises would look at rest. */
export function SupervisionNotice(): JSX.Element | null {
  const { api } = useServer();
  const { error } = usePolling((signal) => api.ready({ signal }), []);
  if (!(error instanceof DogwatchError) || error.problem?.code !== 'unavailable') return null;
  return (
    <p class="notice pinned" data-status="error" role="alert">
      <b>Supervision has stopped.</b> Temporal or its workers do not answer. Until they do, no status changes, and no
      order or retry is carried out.
    </p>
  );
}

/** Says that a page's read has failed or hangs, and from when its data is. */
export function ReadNotice({ read }: { read: Polled<unknown> }): JSX.Element | null {
  const { error, overdue, readAt } = read;
  if (!error && !overdue) return null;
  return (
    <p class="notice" data-status={error ? 'error' : 'slowing'} role="alert">
      {readAt !== undefined && (
        <b>
          What you see is from <Time at={readAt} />, and may be out of date.{' '}
        </b>
      )}
      {error ? messageOf(error) : 'Dogwatch has not answered yet.'}
      {(!error || isOutage(error)) && ' This page keeps trying.'}
    </p>
  );
}

/** The error of a button. If an outage caused the error, the notice goes when the outage is over. */
export function ActionNotice({ error }: { error: unknown }): JSX.Element {
  const { api } = useServer();
  const [outlived, setOutlived] = useState<unknown>();
  useEffect(() => {
    if (!isOutage(error)) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    async function untilReady(): Promise<void> {
      await delay(OUTAGE_CHECK_MS, { signal });
      await api.ready({ signal }).then(() => setOutlived(error), untilReady);
    }
    untilReady().catch(() => undefined);
    return () => controller.abort();
  }, [error]);
  return <ErrorNotice error={error !== outlived && error} />;
}

export function AccessNotice(): JSX.Element | null {
  const { session, may } = useServer();
  if (may('retry') || may('order')) return null;
  return <p class="quiet">Your token is read-only here: the role {session.role} can change nothing in the console.</p>;
}

/** The fleet's own read shows an outage of the API, so this one's error is left out. */
export function SyncWarnings(): JSX.Element {
  const { api } = useServer();
  const { value } = usePolling((signal) => api.sync({ signal }), [], 10_000);
  return <>{value && warningsOf(value).map((warning) => <ErrorNotice key={warning} error={new Error(warning)} />)}</>;
}
